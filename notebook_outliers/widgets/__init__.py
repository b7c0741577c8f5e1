"""The explorers and the teaching widgets."""

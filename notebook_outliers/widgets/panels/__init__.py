"""The parts of the explorer that every method shares."""

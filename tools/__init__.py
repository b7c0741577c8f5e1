"""Commands that build files which are committed. Run them from the repository's root."""

"""The evidence against rows and cells as plain data, and its wording."""

"""Results as tables, pages and code."""

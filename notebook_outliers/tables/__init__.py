"""Files and DataFrames to a matrix and row positions."""

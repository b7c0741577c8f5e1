"""Charts, and the scatterplot that stays quick at any number of rows."""

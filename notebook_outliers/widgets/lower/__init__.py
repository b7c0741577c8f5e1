"""The pane under the plots: the findings, the table itself and its columns."""

"""The rules that keep the shared state whole: the fit, the comparison, the axes, the selection."""

"""Projections, rasters, labels and ticks, for matplotlib and bqplot alike."""

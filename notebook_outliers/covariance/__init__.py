"""Estimators of location and scatter."""

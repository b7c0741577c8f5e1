"""The outlier detectors."""

"""The steps of the method of Santos-Pereira and Pires, which `ClusterMahalanobis` assembles."""

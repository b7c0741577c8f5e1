"""The state, rules, controls, panels and ellipses of ClusterMahalanobis."""

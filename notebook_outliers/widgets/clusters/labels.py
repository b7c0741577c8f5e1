"""What the interface calls each option of ClusterMahalanobis."""

CLUSTERERS = {"Gaussian mixture": "gmm", "k-means": "kmeans", "Medoids (PAM)": "pam"}
COVARIANCES = {
    "Automatic": "auto",
    "Classical": "classical",
    "Robust (MCD)": "mcd",
    "Robust (OGK)": "ogk",
}
CRITERIA = {"BIC": "bic", "AIC": "aic"}

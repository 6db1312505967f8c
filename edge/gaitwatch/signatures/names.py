"""The methods' names. All but `strips` are modules of `classic`, imported only when chosen."""

SILHOUETTE_METHODS = (
    "gei", "entropy", "differential", "cnn",
    "baseline", "keyframes", "eigengait", "areas", "symmetry", "moments", "zernike", "flow",
    "contour", "procrustes", "pdm", "ellipses", "dtw", "shape-hmm", "arma",
)  # fmt: skip
MODEL_METHODS = (
    "stride", "widths", "pendulum", "hough", "oscillator", "walk-run",
    "joint-pca", "paths", "skeleton", "trapezoids", "condensation", "hmm",
)  # fmt: skip
NAMES = ("strips", *SILHOUETTE_METHODS, *MODEL_METHODS)

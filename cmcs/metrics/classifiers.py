"""scikit-learn's linear classifiers, fitted as the reference implementations fit them."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning


def fitted(classifier: Any, inputs: np.ndarray, labels: np.ndarray) -> Any:
    """Fit quietly: the iteration limit is part of each metric's definition."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        warnings.filterwarnings("ignore", "Setting penalty=None")
        return classifier.fit(inputs, labels)

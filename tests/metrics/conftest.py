import json

import numpy as np
import pytest

from cmcs.metrics import MetricSettings

CASES = [
    "perfect_inactive",
    "permuted_scaled_constant",
    "rotated45",
    "mixed_linear",
    "duplicated_dropped",
    "noisy",
]


@pytest.fixture(scope="session")
def grid():
    return lambda *levels: np.indices(levels).reshape(len(levels), -1).T


@pytest.fixture(scope="session")
def quick():
    return MetricSettings(train_draws=300, test_draws=200)


@pytest.fixture(scope="session")
def cases(reference_file):
    with np.load(reference_file("metric_cases.npz")) as arrays:
        return dict(arrays)


@pytest.fixture(scope="session")
def expected(reference_file):
    return json.loads(reference_file("metric_expected.json").read_text())


@pytest.fixture(params=CASES)
def case(request, cases, expected):
    """Codes, factors, and what the reference implementations score them."""
    return cases[f"codes_{request.param}"], cases["factors"], expected["cases"][request.param]

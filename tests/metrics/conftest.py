import json
from pathlib import Path

import numpy as np
import pytest

from cmcs.metrics import MetricSettings

REFERENCE = Path(__file__).with_name("reference")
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
def cases():
    with np.load(REFERENCE / "metric_cases.npz") as arrays:
        return {name: np.float32(a) if "codes" in name else a for name, a in arrays.items()}


@pytest.fixture(scope="session")
def expected():
    stored, more = (
        json.loads((REFERENCE / name).read_text())
        for name in ("metric_expected.json", "metric_expected_more.json")
    )
    cases = {name: stored["cases"][name] | more["cases"][name] for name in CASES}
    return stored | {"cases": cases, "udr_pairs": more["udr_pairs"]}


@pytest.fixture(params=CASES)
def case(request, cases, expected):
    """Codes, factors, and what the reference implementations score them."""
    return cases[f"codes_{request.param}"], cases["factors"], expected["cases"][request.param]

"""Unsupervised disentanglement ranking (Duan et al. 2020): do seeds find the same dimensions?"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from cmcs.metrics.sample import ACTIVE_SD, Sample
from cmcs.metrics.scores import Measured, UndefinedError


def udr(sample: Sample) -> Measured:
    """A sample is one seed's codes, so `score` can only say where to turn."""
    raise UndefinedError(
        "it compares the codes of several seeds. Give them to `cmcs score --udr` or to "
        "`cmcs.score_seeds`, or name it in a study's table"
    )


def udr_of_each(seeds: Sequence[np.ndarray]) -> Measured:
    """`udr_1` is the first seed's median agreement with the others, and `udr` the mean of all."""
    ranks = [_informative_ranks(codes) for codes in seeds]
    each = {
        f"udr_{number}": float(np.median([_agreement(a, b) for b in ranks if b is not a]))
        for number, a in enumerate(ranks, 1)
    }
    counts = ", ".join(str(columns.shape[1]) for columns in ranks)
    note = f"UDR finds {counts} dimensions with a standard deviation of {ACTIVE_SD} or more."
    return Measured({"udr": float(np.mean(list(each.values()))), **each}, notes=[note])


def _informative_ranks(codes: np.ndarray) -> np.ndarray:
    """Centred and of unit length, so that a product of two columns is Spearman's correlation."""
    ranks = rankdata(codes[:, codes.std(axis=0) >= ACTIVE_SD], axis=0) - (len(codes) + 1) / 2
    return ranks / np.linalg.norm(ranks, axis=0)


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    """1 if each dimension of either code has exactly one counterpart in the other."""
    correlation = np.minimum(np.abs(first.T @ second), 1)
    if not correlation.any():
        return 0.0
    return (_relative_strength(correlation) + _relative_strength(correlation.T)) / 2


def _relative_strength(correlation: np.ndarray) -> float:
    return float(np.mean([row.max() ** 2 / row.sum() if row.any() else 0 for row in correlation]))

"""The two metrics that hold one factor fixed and guess which: the β-VAE score and FVM."""

from collections.abc import Iterator

import numpy as np

from cmcs.metrics.circle import wrap
from cmcs.metrics.classifiers import logistic_regression
from cmcs.metrics.sample import ACTIVE_SD, Sample
from cmcs.metrics.scores import Measured

_VALUES_PER_CHUNK = 2**18


def beta_vae_score(sample: Sample) -> Measured:
    """Higgins et al. 2017: tell the fixed factor from mean absolute differences of pairs."""
    sample.require_two_factors()
    sizes, rng = sample.settings.sizes(), sample.rng("beta_vae_score")

    def points(count: int) -> tuple[np.ndarray, np.ndarray]:
        fixed = rng.integers(len(sample.names), size=count)
        features = np.empty((count, sample.codes.shape[1]))
        for factor, chunk in _chunks(sample, fixed):
            rows = rng.integers(len(sample.codes), size=(len(chunk), sizes.pairs_per_point))
            partners = sample.fibres[factor].partners(rows, rng)
            change = sample.encode(rows, rng) - sample.encode(partners, rng)
            features[chunk] = np.abs(wrap(change) if sample.circular else change).mean(axis=1)
        return features, fixed

    features, fixed = points(sizes.points[0])
    seen, labels = np.unique(fixed, return_inverse=True)
    classifier = logistic_regression(features, labels, penalty=1, balanced=False)
    features, fixed = points(sizes.points[1])
    return Measured({"beta_vae_score": np.mean(seen[classifier(features).argmax(axis=0)] == fixed)})


def fvm(sample: Sample) -> Measured:
    """Kim and Mnih 2018: tell the fixed factor from the dimension that varies least."""
    sample.require_two_factors()
    sizes, rng = sample.settings.sizes(), sample.rng("fvm")

    def variances(rows: np.ndarray) -> np.ndarray:
        codes = sample.encode(rows, rng)
        parts = (np.cos(codes), np.sin(codes)) if sample.circular else (codes,)
        return np.sum([part.var(axis=-2, ddof=1) for part in parts], axis=0)

    overall = variances(rng.integers(len(sample.codes), size=sizes.draws[0]))
    active = np.flatnonzero(np.sqrt(overall) >= ACTIVE_SD)
    if not len(active):
        warning = f"FVM is 0 because every dimension's standard deviation is below {ACTIVE_SD}."
        return Measured({"fvm": 0.0}, notes=[warning])

    def votes(count: int) -> np.ndarray:
        fixed = rng.integers(len(sample.names), size=count)
        tally = np.zeros((len(active), len(sample.names)))
        for factor, chunk in _chunks(sample, fixed):
            first = rng.integers(len(sample.codes), size=(len(chunk), 1))
            rows = sample.fibres[factor].partners(first.repeat(sizes.rows_per_vote, axis=1), rng)
            steadiest = (variances(rows)[:, active] / overall[active]).argmin(axis=1)
            tally[:, factor] += np.bincount(steadiest, minlength=len(active))
        return tally

    guess = votes(sizes.votes[0]).argmax(axis=1)
    right = votes(sizes.votes[1])[np.arange(len(active)), guess].sum()
    note = f"FVM finds {len(active)} of {len(overall)} dimensions active."
    return Measured({"fvm": right / sizes.votes[1]}, notes=[note])


def _chunks(sample: Sample, fixed: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """The positions that fix each factor, few enough at a time to stay in the cache."""
    size = max(1, _VALUES_PER_CHUNK // (64 * sample.codes.shape[1]))
    for factor in range(len(sample.names)):
        positions = np.flatnonzero(fixed == factor)
        for start in range(0, len(positions), size):
            yield factor, positions[start : start + size]

"""The FactorVAE metric (Kim and Mnih 2018): tell the fixed factor from the steadiest dimension."""

import numpy as np

from cmcs.metrics.sample import ACTIVE_SD, Sample
from cmcs.metrics.scores import Measured


def fvm(sample: Sample) -> Measured:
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
        for factor, chunk in sample.chunks(fixed):
            first = rng.integers(len(sample.codes), size=(len(chunk), 1))
            rows = sample.fibres[factor].partners(first.repeat(sizes.rows_per_vote, axis=1), rng)
            steadiest = (variances(rows)[:, active] / overall[active]).argmin(axis=1)
            tally[:, factor] += np.bincount(steadiest, minlength=len(active))
        return tally

    guess = votes(sizes.votes[0]).argmax(axis=1)
    right = votes(sizes.votes[1])[np.arange(len(active)), guess].sum()
    note = f"FVM finds {len(active)} of {len(overall)} dimensions active."
    return Measured({"fvm": right / sizes.votes[1]}, notes=[note])

"""The β-VAE score (Higgins et al. 2017): tell the fixed factor from how pairs of codes differ."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from cmcs.metrics.circle import wrap
from cmcs.metrics.sample import Sample
from cmcs.metrics.scores import Measured


def beta_vae_score(sample: Sample) -> Measured:
    sample.require_two_factors()
    sizes, rng = sample.settings.sizes(), sample.rng("beta_vae_score")

    def points(count: int) -> tuple[np.ndarray, np.ndarray]:
        fixed = rng.integers(len(sample.names), size=count)
        features = np.empty((count, sample.codes.shape[1]))
        for factor, chunk in sample.chunks(fixed):
            rows = rng.integers(len(sample.codes), size=(len(chunk), sizes.pairs_per_point))
            partners = sample.fibres[factor].partners(rows, rng)
            change = sample.encode(rows, rng) - sample.encode(partners, rng)
            features[chunk] = np.abs(wrap(change) if sample.circular else change).mean(axis=1)
        return features, fixed

    classifier = LogisticRegression(C=1, max_iter=100, tol=1e-4).fit(*points(sizes.points[0]))
    return Measured({"beta_vae_score": classifier.score(*points(sizes.points[1]))})

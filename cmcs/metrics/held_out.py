"""Can the factors of held-out rows be read from their codes, by read-outs fitted in training?

A split makes factors tell of each other: no square lies on the right. A classifier would learn
that, and call no right-hand shape a square whatever its code. So the code is first fitted as a sum
of one effect for each factor's level. Each factor is then read by the linear discriminant that
these effects would give if all combinations of levels were equally common.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import softmax

from cmcs.metrics.circle import wrap
from cmcs.metrics.scores import Measured

# As a share of each dimension's variance. It lets codes without any noise be read.
_LEAST_NOISE = 1e-8
# Angles whose mean direction is this strong lie on an arc, and are unrolled onto a line.
_ON_AN_ARC = 0.9


def held_out_scores(
    codes: np.ndarray,
    factors: np.ndarray,
    held_out_codes: np.ndarray,
    held_out_factors: np.ndarray,
    names: Sequence[str],
    *,
    angles: bool = False,
    variances: np.ndarray | None = None,
) -> Measured:
    """Factors are ranks, negative where a row has no labels. The first two arrays are training's.

    `variances` are those of the ranks over the whole data set; by default, over the rows given.
    """
    codes, factors = _labelled(codes, factors)
    held_out_codes, held_out_factors = _labelled(held_out_codes, held_out_factors)
    if not len(factors) or not len(held_out_factors):
        return _undefined("the training rows or the held-out rows have no labels")
    if variances is None:
        variances = np.r_[factors, held_out_factors].var(axis=0)
    varying = np.flatnonzero(variances)
    if not len(varying):
        return _undefined("every factor is constant")
    factors, held_out_factors = factors[:, varying], held_out_factors[:, varying]

    read_out = ReadOut(codes, factors, angles)
    likeliest, expected = read_out.read(held_out_codes)
    squared_errors = ((expected - held_out_factors) ** 2).mean(axis=0)
    measured = Measured({"held_out_r2": float(np.mean(1 - squared_errors / variances[varying]))})
    right_in_training = (read_out.read(codes)[0] == factors).all(axis=1)
    measured.values["read_out_accuracy_train"] = float(right_in_training.mean())

    right, known = likeliest == held_out_factors, read_out.knows(held_out_factors)
    accuracies = {"held_out_accuracy": right[known.all(axis=1)].all(axis=1)}
    for k, factor in enumerate(varying.tolist()):
        accuracies[f"held_out_accuracy_{names[factor]}"] = right[known[:, k], k]
        if not known[:, k].all():
            measured.notes.append(
                f"Held-out accuracy leaves out the {np.sum(~known[:, k]):,} of {len(known):,} rows "
                f"whose level of '{names[factor]}' training never shows."
            )
    for name, outcomes in accuracies.items():
        if len(outcomes):
            measured.values[name] = float(outcomes.mean())
        else:
            measured.undefined[name] = "every held-out row has a level that training never shows"
    return measured


class ReadOut:
    """One linear discriminant a factor, blind to how the factors go together in training."""

    def __init__(self, codes: np.ndarray, factors: np.ndarray, angles: bool) -> None:
        self._direction = np.exp(1j * codes).mean(axis=0) if angles else None
        inputs = self._unrolled(codes)
        self._centre = inputs.mean(axis=0)
        self._spread = np.where(np.ptp(inputs, axis=0) > 0, inputs.std(axis=0), np.inf)
        inputs = (inputs - self._centre) / self._spread

        self._levels = [np.unique(ranks) for ranks in factors.T]
        effects, residuals = _fit_effects(inputs, factors, self._levels)
        self._origin = sum(effect.mean(axis=0) for effect in effects)
        effects = [effect - effect.mean(axis=0) for effect in effects]
        noise = _covariance(residuals) + _LEAST_NOISE * np.eye(inputs.shape[1])
        self._discriminants = []
        for effect in effects:
            nuisance = noise + sum(_covariance(other) for other in effects if other is not effect)
            weights = np.linalg.solve(nuisance, effect.T)
            self._discriminants.append((weights, -np.sum(effect.T * weights, axis=0) / 2))

    def read(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest rank and the expected rank of each factor, both rows × factors."""
        inputs = (self._unrolled(codes) - self._centre) / self._spread - self._origin
        likeliest, expected, rng = [], [], np.random.default_rng(0)
        for levels, (weights, offsets) in zip(self._levels, self._discriminants, strict=True):
            evidence = inputs @ weights + offsets
            # Ties go at random, or a constant code would be right wherever level 0 is held out.
            evidence += 1e-6 * rng.random(evidence.shape)
            likeliest.append(levels[evidence.argmax(axis=1)])
            expected.append(softmax(evidence, axis=1) @ levels)
        return np.transpose(likeliest), np.transpose(expected)

    def knows(self, factors: np.ndarray) -> np.ndarray:
        """Whether training showed each of these levels."""
        return np.transpose([np.isin(*pair) for pair in zip(factors.T, self._levels, strict=True)])

    def _unrolled(self, codes: np.ndarray) -> np.ndarray:
        """Inputs without a jump at ±π: an angle on an arc as a line, any other as (cos, sin)."""
        if self._direction is None:
            return codes
        turned, on_arc = wrap(codes - np.angle(self._direction)), abs(self._direction) > _ON_AN_ARC
        return np.c_[turned[:, on_arc], np.cos(turned[:, ~on_arc]), np.sin(turned[:, ~on_arc])]


def _fit_effects(
    inputs: np.ndarray, factors: np.ndarray, levels: list[np.ndarray]
) -> tuple[list[np.ndarray], np.ndarray]:
    """By least squares: for each factor an array of levels × inputs, and what they leave over."""
    one_hot = [
        sparse.eye_array(len(shown), format="csr")[shown.searchsorted(ranks)]
        for ranks, shown in zip(factors.T, levels, strict=True)
    ]
    design = sparse.hstack(one_hot, format="csr")
    effects = np.linalg.lstsq((design.T @ design).toarray(), design.T @ inputs, rcond=1e-12)[0]
    ends = np.cumsum([len(shown) for shown in levels])
    return np.split(effects, ends[:-1]), inputs - design @ effects


def _covariance(centred: np.ndarray) -> np.ndarray:
    return centred.T @ centred / len(centred)


def _labelled(codes: np.ndarray, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = (factors >= 0).all(axis=1)
    return codes[rows].astype(np.float64), factors[rows]


def _undefined(reason: str) -> Measured:
    names = ["held_out_accuracy", "held_out_r2", "read_out_accuracy_train"]
    return Measured(undefined=dict.fromkeys(names, reason))

"""`score`: checks the input, runs the metrics that were asked for, and gathers the results."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cmcs.errors import CmcsError, unknown
from cmcs.inputs.codes import as_blocks, as_codes, as_factors, require_categories
from cmcs.inputs.frames import row_order_notes, unpack
from cmcs.metrics.catalogue import METRICS, known
from cmcs.metrics.circle import TURN
from cmcs.metrics.measuring import measure
from cmcs.metrics.sample import Sample
from cmcs.metrics.scores import Measured, Scores
from cmcs.metrics.settings import MetricSettings
from cmcs.settings import validate


def score(
    codes: Any,
    factors: Any,
    *,
    metrics: Sequence[str] | str | None = None,
    factor_names: Sequence[str] | None = None,
    angles: bool = False,
    blocks: Sequence[Sequence[int]] | None = None,
    code_sd: Any = None,
    settings: MetricSettings | dict[str, Any] | None = None,
    discrete: bool = False,
    bins: int | None = None,
    cyclic: Sequence[str] = (),
) -> Scores:
    """Score how well codes (N, D) disentangle factors (N, K). Both are arrays or DataFrames.

    metrics: names from `METRICS`. The default is `settings.names`, or else all.
    factor_names: for messages. A DataFrame's columns name themselves.
    angles: all codes are angles, in radians. Adds a `NAME_circular` score to each plain one.
    blocks: for each factor, the dimensions that it owns. By default they are assigned.
    code_sd: posterior standard deviations (N, D), with which the `authors` protocol samples codes.
    settings: the protocol, sample sizes and seed.
    discrete: the codes are categories, which changes InfoMEC's estimators.
    bins: cut each continuous factor into this many levels.
    cyclic: with `angles`, the names of the factors whose last level is next to their first.

    A score without a value is left out, and its reason is in `undefined`. Input that cannot be
    scored raises `CmcsError`.
    """
    if not isinstance(settings, MetricSettings):
        settings = validate(MetricSettings, settings or {})
    cyclic = [cyclic] if isinstance(cyclic, str) else cyclic
    metrics = settings.names if metrics is None else metrics
    asked = None if metrics is None else set(known(metrics))
    (codes, code_rows), (factors, factor_rows) = unpack(codes), unpack(factors)
    codes = as_codes(codes)
    ranks, names, reading_notes = as_factors(factors, factor_names, bins)
    if len(codes) != len(ranks):
        raise CmcsError(
            f"the codes have {len(codes):,} rows and the factors have {len(ranks):,}. Give both "
            "one row for each example, in the same order."
        )
    reading_notes += row_order_notes(code_rows, factor_rows)
    if discrete:
        require_categories(codes)
    if blocks is not None:
        blocks = as_blocks(blocks, len(names), codes.shape[1])
    for name in cyclic:
        if name not in names:
            raise CmcsError(unknown("cyclic factor", name, names))
    if cyclic and not angles:
        raise CmcsError("cyclic factors only affect circular scores. Declare the codes as angles.")
    varying = np.flatnonzero(ranks.any(axis=0))
    sample = Sample(
        codes,
        ranks[:, varying],
        [names[k] for k in varying],
        settings,
        blocks=None if blocks is None else [list(blocks[k]) for k in varying],
        code_sd=_posterior_sd(code_sd, codes) if settings.protocol == "authors" else None,
        discrete=discrete,
        cyclic=cyclic,
    )

    found = measure(sample, asked, angles)
    notes = [f"Scored {len(codes):,} rows; {settings.describe()}.", *reading_notes]
    notes += [
        f"'{n}' is constant, and was left out." for k, n in enumerate(names) if k not in varying
    ]
    notes += _code_warnings(sample, angles)
    return _over_all_factors(found, notes, varying, len(names))


def _posterior_sd(code_sd: Any, codes: np.ndarray) -> np.ndarray | None:
    if code_sd is None:
        return None
    code_sd = as_codes(code_sd, "posterior standard deviations")
    if code_sd.shape != codes.shape or code_sd.min() < 0:
        raise CmcsError(
            f"code_sd must hold a standard deviation, at least 0, for each code: {codes.shape}. "
            f"It has shape {code_sd.shape} and minimum {code_sd.min():.3g}."
        )
    return code_sd


def _code_warnings(sample: Sample, angles: bool) -> list[str]:
    warnings = []
    if sample.settings.protocol == "authors" and sample.code_sd is None:
        warnings.append("No posterior standard deviations were given, so no noise was added.")
    if angles and np.ptp(sample.codes, axis=0).max() > TURN + 1e-3:
        warnings.append("The angles span more than 2π. They were read as radians.")
    return warnings


def _over_all_factors(found: Measured, notes: list[str], varying: np.ndarray, count: int) -> Scores:
    """Put the scores in display order, and the constant factors back in their places."""
    importance = blocks = None
    if found.importance is not None:
        importance = np.zeros((len(found.importance), count))
        importance[:, varying] = found.importance
    if found.blocks is not None:
        owned = dict(zip(varying, found.blocks, strict=True))
        blocks = [owned.get(factor, []) for factor in range(count)]
    return Scores(
        {name: found.values[name] for name in METRICS if name in found.values},
        {name: found.undefined[name] for name in METRICS if name in found.undefined},
        list(dict.fromkeys(notes + found.notes)),
        importance,
        blocks,
    )

"""Runs the metrics that were asked for on a checked sample."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib import import_module

import numpy as np

from cmcs.metrics.catalogue import CEILING, CIRCULAR, METRICS
from cmcs.metrics.circle import only_shifted, recut
from cmcs.metrics.sample import Sample
from cmcs.metrics.scores import Measured, RareLevelError, UndefinedError


def measure(sample: Sample, asked: set[str] | None, angles: bool) -> Measured:
    """A name's suffix says what is scored: the codes, the codes on the circle, or the factors."""
    wanted = _with_twins(asked, angles, sample.is_grid)
    true_codes = sample.factors / sample.factors.max(axis=0)
    samples = {"": sample, CEILING: replace(sample, codes=true_codes, code_sd=None, discrete=False)}
    same_order = False
    if angles:
        samples[CIRCULAR] = replace(sample, codes=recut(sample.codes), circular=True)
        same_order = only_shifted(sample.codes, samples[CIRCULAR].codes)

    @cache
    def outcome(function: str, suffix: str) -> Measured | UndefinedError:
        return _run(function, samples[suffix])

    found = Measured()
    for name in wanted:
        info, plain = METRICS[name], name.removesuffix(CIRCULAR).removesuffix(CEILING)
        suffix = name.removeprefix(plain)
        if suffix in samples:
            as_plain = suffix == CIRCULAR and info.ignores_shifts and same_order
            _gather(found, outcome(info.function, "" if as_plain else suffix), plain, suffix)
        else:
            found.undefined[name] = "the codes were not declared to be angles"
    return found


def _with_twins(asked: set[str] | None, angles: bool, is_grid: bool) -> list[str]:
    """In display order. Angles add each score's circular twin, and rows off a grid its ceiling."""
    if asked is None:
        asked = {name for name in METRICS if not name.endswith((CIRCULAR, CEILING))}
    wanted = set(asked)
    if angles:
        wanted |= {name + CIRCULAR for name in asked}
    if not is_grid:
        wanted |= {name + CEILING for name in asked}
    return [name for name in METRICS if name in wanted]


def _run(path: str, sample: Sample) -> Measured | UndefinedError:
    if not sample.names:
        return UndefinedError("every factor is constant")
    module, name = path.rsplit(".", 1)
    function = getattr(import_module(f"cmcs.metrics.{module}"), name)
    with warnings.catch_warnings():
        # Its advice is not for our users: the references fix each classifier, and when it stops.
        warnings.filterwarnings("ignore", category=UserWarning, module="sklearn")
        try:
            return _on_drawn_factors(function, sample)
        except UndefinedError as reason:
            return reason


def _on_drawn_factors(function: Callable[[Sample], Measured], sample: Sample) -> Measured:
    """A factor whose other levels are too rare to be drawn is left out, as a constant one is."""
    try:
        return function(sample)
    except RareLevelError as rare:
        if len(sample.names) == 1:
            raise UndefinedError("no factor varies in the rows drawn, as levels are rare") from None
        measured = _on_drawn_factors(function, sample.without(rare.factor))
        measured.notes.append(str(rare))
        if measured.importance is not None:
            measured.importance = np.insert(measured.importance, rare.factor, 0, axis=1)
        if measured.blocks is not None:
            measured.blocks = [*measured.blocks[: rare.factor], [], *measured.blocks[rare.factor :]]
        return measured


def _gather(found: Measured, part: Measured | UndefinedError, plain: str, suffix: str) -> None:
    name = plain + suffix
    if isinstance(part, UndefinedError):
        found.undefined[name] = str(part)
        return
    if plain in part.undefined:
        found.undefined[name] = part.undefined[plain]
    elif math.isfinite(part.values[plain]):
        found.values[name] = float(part.values[plain])
    else:
        found.undefined[name] = "its arithmetic overflowed; rescale the codes"
    if suffix != CEILING:
        label = "On the circle: " if suffix else ""
        found.notes += [label + note for note in part.notes if note not in found.notes]
        found.importance = part.importance if found.importance is None else found.importance
        found.blocks = found.blocks or part.blocks

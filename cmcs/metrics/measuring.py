"""Runs the metrics that were asked for on a checked sample."""

import math
import warnings
from dataclasses import replace
from functools import cache
from importlib import import_module

from cmcs.metrics.catalogue import CEILING, CIRCULAR, METRICS
from cmcs.metrics.circle import only_shifted, recut
from cmcs.metrics.sample import Sample
from cmcs.metrics.scores import Measured, UndefinedError


def measure(sample: Sample, asked: set[str] | None, angles: bool) -> Measured:
    """A name's suffix says what is scored: the codes, the codes on the circle, or the factors."""
    samples, same_order = {"": sample}, False
    if angles:
        samples[CIRCULAR] = replace(sample, codes=recut(sample.codes), circular=True)
        same_order = only_shifted(sample.codes, samples[CIRCULAR].codes)
    if not sample.is_grid:
        true_codes = sample.factors / sample.factors.max(axis=0)
        samples[CEILING] = replace(sample, codes=true_codes, code_sd=None, discrete=False)

    @cache
    def outcome(function: str, suffix: str) -> Measured | UndefinedError:
        return _run(function, samples[suffix])

    found = Measured()
    for name, info in METRICS.items():
        plain = name.removesuffix(CIRCULAR).removesuffix(CEILING)
        suffix = name.removeprefix(plain)
        if suffix in samples and (asked is None or name in asked or plain in asked):
            as_plain = suffix == CIRCULAR and info.ignores_shifts and same_order
            _gather(found, outcome(info.function, "" if as_plain else suffix), plain, suffix)
        elif asked and name in asked:
            found.undefined[name] = (
                "the codes were not declared to be angles"
                if suffix == CIRCULAR
                else "it is given only where the rows are not a complete grid"
            )
    return found


def _run(path: str, sample: Sample) -> Measured | UndefinedError:
    if not sample.names:
        return UndefinedError("every factor is constant")
    module, name = path.rsplit(".", 1)
    function = getattr(import_module(f"cmcs.metrics.{module}"), name)
    with warnings.catch_warnings():
        # Its advice is not for our users: the references fix each classifier, and when it stops.
        warnings.filterwarnings("ignore", category=UserWarning, module="sklearn")
        try:
            return function(sample)
        except UndefinedError as reason:
            return reason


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

"""Runs the metrics that were asked for on a checked sample."""

import math
from dataclasses import dataclass, replace
from importlib import import_module

from cmcs.metrics.catalogue import CEILING, CIRCULAR, METRICS
from cmcs.metrics.circle import only_shifted, recut
from cmcs.metrics.sample import Sample
from cmcs.metrics.scores import Measured, UndefinedError


@dataclass(frozen=True)
class _Group:
    """Metrics that one function computes. It is imported on use: its libraries load slowly."""

    home: str
    names: tuple[str, ...]
    # Whether its circular scores equal its plain ones when the re-cut only shifts the codes.
    ignores_shifts: bool = False

    def measure(self, sample: Sample) -> Measured:
        module, function = self.home.split(".")
        try:
            if not sample.names:
                raise UndefinedError("every factor is constant")
            return getattr(import_module(f"cmcs.metrics.{module}"), function)(sample)
        except UndefinedError as reason:
            return Measured(undefined=dict.fromkeys(self.names, str(reason)))


def _starting(*prefixes: str) -> tuple[str, ...]:
    return tuple(n for n in METRICS if n.startswith(prefixes) and not n.endswith(CIRCULAR))


_GROUPS = [
    _Group("interventions.beta_vae_score", ("beta_vae_score",)),
    _Group("interventions.fvm", ("fvm",)),
    _Group("gaps.mig", ("mig",), ignores_shifts=True),
    _Group("gaps.sap", ("sap",)),
    _Group("gaps.sap_continuous", ("sap_continuous",), ignores_shifts=True),
    _Group("dci.dci", _starting("dci"), ignores_shifts=True),
    _Group("infomec.infom_and_infoc", ("infom", "infoc"), ignores_shifts=True),
    _Group("infomec.infoe", ("infoe",), ignores_shifts=True),
    _Group("enriched.product", _starting("product")),
    _Group("enriched.constancy", _starting("constancy")),
    _Group("enriched.left_inverse", _starting("left_inverse")),
    _Group("enriched.contraction", _starting("contraction")),
    _Group("consistency.consistency", _starting("consistency")),
]


def measure(sample: Sample, asked: set[str] | None, angles: bool) -> Measured:
    wanted = set(METRICS) if asked is None else set(asked)
    if angles:
        wanted |= {name + CIRCULAR for name in wanted} & set(METRICS)
        on_circle = replace(sample, codes=recut(sample.codes), circular=True)
        same_order = only_shifted(sample.codes, on_circle.codes)
    if not sample.is_grid:
        wanted |= {name + CEILING for name in wanted} & set(METRICS)
        true_codes = sample.factors / sample.factors.max(axis=0)
        truth = replace(sample, codes=true_codes, code_sd=None, discrete=False)

    found = Measured()
    for group in _GROUPS:
        plain = None
        if _any_wanted(group, "", wanted):
            plain = group.measure(sample)
            _gather(found, plain, "", wanted)
        if angles and _any_wanted(group, CIRCULAR, wanted):
            reusable = plain if group.ignores_shifts and same_order else None
            _gather(found, reusable or group.measure(on_circle), CIRCULAR, wanted)
        if not sample.is_grid and _any_wanted(group, CEILING, wanted):
            _gather(found, group.measure(truth), CEILING, wanted)

    for name in (asked or set()) - set(found.values) - set(found.undefined):
        found.undefined[name] = (
            "the codes were not declared to be angles"
            if name.endswith(CIRCULAR)
            else "it is given only where the rows are not a complete grid"
        )
    return found


def _any_wanted(group: _Group, suffix: str, wanted: set[str]) -> bool:
    return any(name + suffix in wanted for name in group.names)


def _gather(found: Measured, part: Measured, suffix: str, wanted: set[str]) -> None:
    for name, value in part.values.items():
        if name + suffix in wanted and math.isfinite(value):
            found.values[name + suffix] = float(value)
        elif name + suffix in wanted:
            found.undefined[name + suffix] = "its arithmetic overflowed; rescale the codes"
    found.undefined |= {
        n + suffix: why for n, why in part.undefined.items() if n + suffix in wanted
    }
    if suffix != CEILING:
        label = "On the circle: " if suffix else ""
        found.notes += [label + note for note in part.notes if note not in found.notes]
        found.importance = part.importance if found.importance is None else found.importance
        found.blocks = found.blocks or part.blocks

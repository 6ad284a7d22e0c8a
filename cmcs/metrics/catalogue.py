"""Every name that `score` can return."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from cmcs.errors import CmcsError, unknown

CIRCULAR = "_circular"
CEILING = "_ceiling"


@dataclass(frozen=True)
class MetricInfo:
    """How to show a metric. A `percent` metric is stored as a fraction and printed × 100."""

    title: str
    family: Literal["reference", "enriched", "consistency"]
    higher_is_better: bool = True
    percent: bool = True


_REFERENCE = {
    "beta_vae_score": "β-VAE score",
    "fvm": "FVM",
    "mig": "MIG",
    "sap": "SAP",
    "sap_continuous": "SAP, continuous",
    "dci": "DCI",
    "dci_completeness": "DCI completeness",
    "dci_informativeness": "DCI informativeness",
    "infom": "InfoM",
    "infoe": "InfoE",
    "infoc": "InfoC",
    "mig_ceiling": "MIG of the true factors",
    "infom_ceiling": "InfoM of the true factors",
    "infoc_ceiling": "InfoC of the true factors",
}
_ENRICHED = {
    "product_max": "Product approximation, max",
    "product_max_sum": "Product approximation, summed max",
    "product_mean": "Product approximation, mean",
    "product_median": "Product approximation, median",
    "product_squared": "Product approximation, mean square",
    "constancy_max": "Constancy, max",
    "constancy_max_sum": "Constancy, summed max",
    "constancy_mean": "Constancy, mean",
    "constancy_median": "Constancy, median",
    "left_inverse_max": "Left inverse, max",
    "left_inverse_mean": "Left inverse, mean",
    "left_inverse_median": "Left inverse, median",
    "left_inverse_squared": "Left inverse, mean square",
    "contraction_max": "Contraction, max",
    "contraction_mean": "Contraction, mean",
    "contraction_median": "Contraction, median",
}
_CONSISTENCY = {
    "consistency": "Consistency",
    "consistency_closed": "Consistency with the closing step",
}

_PLAIN = (
    {name: MetricInfo(title, "reference") for name, title in _REFERENCE.items()}
    | {name: MetricInfo(title, "enriched") for name, title in _ENRICHED.items()}
    | {
        name: MetricInfo(title, "consistency", higher_is_better=False, percent=False)
        for name, title in _CONSISTENCY.items()
    }
)
METRICS: dict[str, MetricInfo] = _PLAIN | {
    name + CIRCULAR: replace(info, title=f"{info.title} (circular)")
    for name, info in _PLAIN.items()
    if not name.endswith(CEILING)
}


def known(names: Iterable[str] | str) -> list[str]:
    """The names as `METRICS` spells them, or an error that offers the nearest one."""
    if isinstance(names, str):
        names = names.replace(",", " ").split()
    spelt = [name.strip().lower().replace("-", "_") for name in names]
    for name in spelt:
        if name not in METRICS:
            raise CmcsError(unknown("metric", name, _PLAIN))
    if not spelt:
        raise CmcsError("the list of metrics is empty. Name one, or leave the list out for all.")
    return spelt

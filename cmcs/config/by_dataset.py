"""A key that holds one value for all data sets, or a mapping from data sets to values."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

from pydantic import Discriminator, Tag

from cmcs.errors import CmcsError

Value = TypeVar("Value")

DEFAULT = "default"

# The form decides which is checked, so that an error names one.
ByDataset = Annotated[
    Annotated[Value, Tag("one")] | Annotated[dict[str, Value], Tag("mapping")],
    Discriminator(lambda given: "mapping" if isinstance(given, dict) else "one"),
]


def value_for(given: Value | dict[str, Value], names: Sequence[str | None], where: str) -> Value:
    """For a data set that goes by `names`, the most specific first."""
    if not isinstance(given, dict):
        return given
    for name in filter(None, [*names, DEFAULT]):
        if name in given:
            return given[name]
    raise CmcsError(f"{where}: there is no entry for '{names[0]}'. Add one, or a `{DEFAULT}`.")


def datasets_in(given: object) -> list[str]:
    """Those that a key's mapping names."""
    return [name for name in given if name != DEFAULT] if isinstance(given, dict) else []


def values_in(given: Value | dict[str, Value]) -> list[Value]:
    return list(given.values()) if isinstance(given, dict) else [given]

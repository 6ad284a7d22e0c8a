"""A key that holds one value for all data sets, or a mapping from data sets to values."""

from collections.abc import Container, Sequence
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


def key_for(mapping: Container[str], names: Sequence[str | None]) -> str | None:
    """The entry of a data set that goes by `names`, the most specific first."""
    return next((name for name in [*names, DEFAULT] if name and name in mapping), None)


def value_for(given: Value | dict[str, Value], names: Sequence[str | None], where: str) -> Value:
    if not isinstance(given, dict):
        return given
    if key := key_for(given, names):
        return given[key]
    raise CmcsError(f"{where}: there is no entry for '{names[0]}'. Add one, or a `{DEFAULT}`.")


def datasets_in(given: object) -> list[str]:
    """Those that a key's mapping names."""
    return [name for name in given if name != DEFAULT] if isinstance(given, dict) else []


def values_in(given: Value | dict[str, Value]) -> list[Value]:
    return list(given.values()) if isinstance(given, dict) else [given]

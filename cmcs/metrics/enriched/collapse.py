"""A factor that owns no dimension has no spread, so leaving it out would raise modularity."""

from typing import Any

from cmcs.metrics.catalogue import CIRCULAR

MODULARITY = ("product_", "constancy_")
EMPTY_BLOCK = "a factor owns no dimension of the code, and would count as perfectly modular"
# How older scores mark the case. `blocks` cannot tell it: a constant factor's is empty too.
_OLD_MARK = ", so its modularity is trivially perfect"


def without_trivial_modularity(stored: dict[str, Any]) -> dict[str, Any]:
    """Apply the rule to a stored `Scores.to_dict()` that predates it."""
    marked = [note for note in stored.get("notes", []) if _OLD_MARK in note]
    if not marked:
        return stored
    trivial = [name for name in stored["values"] if name.startswith(MODULARITY)]
    if all(note.startswith("On the circle") for note in marked):
        trivial = [name for name in trivial if name.endswith(CIRCULAR)]
    return stored | {
        "values": {name: v for name, v in stored["values"].items() if name not in trivial},
        "undefined": stored["undefined"] | dict.fromkeys(trivial, EMPTY_BLOCK),
        "notes": [note.replace(_OLD_MARK, "") for note in stored["notes"]],
    }

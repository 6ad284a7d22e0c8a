"""Turn the text of a user's file into its method."""

import sys
from pathlib import Path
from types import ModuleType

from cmcs.errors import CmcsError, unknown
from cmcs.files import digest
from cmcs.methods.base import Method


def own_method(text: str, class_name: str, folder: Path, package: str = "") -> type[Method]:
    """Execute `text` as a module that can import its neighbours in `folder`, or in `package`."""
    module = ModuleType(f"cmcs_own_method_{digest(text)}")
    module.__package__ = package
    sys.modules[module.__name__] = module  # pydantic looks annotations up there
    if not package and str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        exec(compile(text, f"<{class_name}'s file>", "exec"), vars(module))
    except Exception as error:
        raise CmcsError(f"its file fails to import: {type(error).__name__}: {error}") from error
    methods = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Method)
    }
    if class_name not in methods:
        own = [name for name, value in methods.items() if value.__module__ == module.__name__]
        raise CmcsError(unknown("subclass of cmcs.methods.Method", class_name, own))
    if missing := sorted(methods[class_name].__abstractmethods__):
        raise CmcsError(f"{class_name} must define {', '.join(missing)}.")
    # What a parent promises of its own loss says nothing of this one.
    methods[class_name].static = vars(methods[class_name]).get("static", False)
    return methods[class_name]

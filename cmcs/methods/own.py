"""Turn a user's source into its method."""

from cmcs.errors import CmcsError, unknown
from cmcs.methods.base import Method
from cmcs.plugins import Source, load


def own_method(source: Source) -> type[Method]:
    module = load(source)
    methods = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Method)
    }
    if source.member not in methods:
        own = [name for name, value in methods.items() if value.__module__ == module.__name__]
        raise CmcsError(unknown("subclass of cmcs.methods.Method", source.member, own))
    method = methods[source.member]
    if missing := sorted(method.__abstractmethods__):
        raise CmcsError(f"{source.member} must define {', '.join(missing)}.")
    # What a parent promises of its own loss says nothing of this one.
    method.static = vars(method).get("static", False)
    return method

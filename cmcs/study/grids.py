"""The methods of a study, built-in and the user's own, and the settings that each is tried with."""

import importlib.util
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from cmcs.errors import CmcsError, unknown
from cmcs.files import digest
from cmcs.methods import BUILT_IN, Method
from cmcs.methods.own import own_method
from cmcs.settings import Settings, validate
from cmcs.study.plan import MethodInfo, OwnSource
from cmcs.study.selections import OWN

MAX_VARIANTS = 1000


@dataclass(frozen=True)
class NamedMethod:
    name: str
    method: type[Method]
    source: OwnSource | None = None

    @property
    def revision(self) -> int | str:
        """What stands for the method's code in a run's identity."""
        if self.source is None:
            return self.method.revision
        return digest([self.source.text, self.source.class_name, self.method.revision])

    def info(self) -> MethodInfo:
        # A user's subclass of β-VAE must not appear in the tables as β-VAE.
        title = vars(self.method).get("title") if self.source else self.method.title
        return MethodInfo(
            title=title or self.name,
            labels_seen=self.method.labels_seen,
            codes_are_angles=self.method.codes_are_angles,
            caveat=self.method.caveat,
            source=self.source,
        )

    def variants(self, layers: Iterable[list[tuple[str, dict[str, Any]]]]) -> list[Settings]:
        """Every distinct setting of the grids. A later layer replaces an earlier one's keys."""
        found: list[Settings] = []
        for choice in product(*layers):
            grid = {
                key: value if isinstance(value, list) else [value]
                for _, layer in choice
                for key, value in layer.items()
            }
            paths = {key: path for path, layer in choice for key in layer}
            found += [each for each in self._expand(grid, paths) if each not in found]
        return found

    def label(self, settings: Settings) -> str:
        """The variant's name: the headline settings, and any other that is not at its default."""
        values = settings.model_dump(mode="json")
        keys = dict.fromkeys([*self.method.headline, *settings.changed()])
        return " ".join(f"{key}={_short(values[key])}" for key in keys) or "default"

    def _expand(self, grid: dict[str, list[Any]], paths: dict[str, str]) -> list[Settings]:
        count = 1
        for key, options in grid.items():
            count *= len(options)
            if not 0 < count <= MAX_VARIANTS:
                raise CmcsError(
                    f"{paths[key]}.{key}: a grid must make from 1 to {MAX_VARIANTS} settings."
                )
        try:
            return [
                validate(self.method.Settings, dict(zip(grid, values, strict=True)))
                for values in product(*grid.values())
            ]
        except CmcsError as error:
            key = str(error).partition(":")[0].partition(".")[0]
            path = paths.get(key, f"hyperparameters.{self.name}")
            raise CmcsError(f"{path}{'.' if key.isidentifier() else ': '}{error}") from None


class StudyMethods:
    def __init__(self, own_methods: dict[str, str]) -> None:
        self.entries = {name: NamedMethod(name, method) for name, method in BUILT_IN.items()}
        for name, address in own_methods.items():
            try:
                if name in self.entries or name == OWN:
                    raise CmcsError(f"the name '{name}' is taken. Choose another.")
                source = _read_source(address)
                self.entries[name] = NamedMethod(name, own_method(**source.model_dump()), source)
            except CmcsError as error:
                raise CmcsError(f"own_methods.{name}: {error}") from None

    def find(self, name: str, where: str) -> NamedMethod:
        if name not in self.entries:
            raise CmcsError(f"{where}: {unknown('method', name, self.entries)}")
        return self.entries[name]


def _read_source(address: str) -> OwnSource:
    location, _, class_name = address.rpartition(":")
    if not location or not class_name.isidentifier():
        raise CmcsError(f"write path/to/file.py:ClassName or module:ClassName, not '{address}'.")
    path, package = Path(location).expanduser(), ""
    if path.suffix != ".py":
        try:
            spec = importlib.util.find_spec(location)
        except (ImportError, ValueError):
            spec = None
        if spec is None or spec.origin is None:
            raise CmcsError(f"no module '{location}' is installed. Or give the path of its file.")
        path, package = Path(spec.origin), spec.parent or ""
    if not path.is_file():
        raise CmcsError(f"there is no file {path.absolute()}. Paths start at the working folder.")
    text = importlib.util.decode_source(path.read_bytes())
    return OwnSource(
        text=text, class_name=class_name, folder=path.absolute().parent, package=package
    )


def _short(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)

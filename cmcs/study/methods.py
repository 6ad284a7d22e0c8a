"""The methods of a study, built-in and the user's own."""

import importlib.util
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from cmcs.data import DatasetInfo
from cmcs.errors import CmcsError, unknown
from cmcs.files import digest
from cmcs.methods import BUILT_IN, Method
from cmcs.methods.own import own_method
from cmcs.settings import Settings
from cmcs.study.models import task_of
from cmcs.study.plan import MethodInfo, OwnSource, Run
from cmcs.study.targets import OWN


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
            codes_are_discrete=self.method.codes_are_discrete,
            caveat=self.method.caveat,
            source=self.source,
        )

    def label(self, settings: Settings, swept: dict[str, Any]) -> str:
        """The variant's name: the headline settings, any other that is changed, and `swept`."""
        values = settings.model_dump(mode="json") | swept
        keys = dict.fromkeys([*self.method.headline, *settings.changed(), *swept])
        return " ".join(f"{key}={_short(values[key])}" for key in keys) or "default"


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

    def check_fit(self, runs: Iterable[Run], datasets: Mapping[str, DatasetInfo]) -> None:
        """Build each method once on each data set, which is when it says what it cannot do."""
        cases = {}
        for run in runs:
            # Loss weights do not change what a method can do, and building takes time.
            form = repr([value for value in run.settings.values() if not isinstance(value, float)])
            cases[run.method, form, run.dataset, run.recipe.network, run.latent_dim] = run
        for run in cases.values():
            entry, data = self.entries[run.method], datasets[run.dataset]
            try:
                settings = entry.method.Settings.model_validate(run.settings)
                with nullcontext() if entry.source else _UndrawnWeights():
                    model = entry.method(settings, task_of(run, data))
                if refusal := model.sampler().refusal(data):
                    raise CmcsError(f"{refusal.rstrip('.')}. Leave the method out of `methods`.")
            except CmcsError as error:
                raise CmcsError(f"data.{run.dataset}: {run.method} cannot run: {error}") from None


class _UndrawnWeights(TorchFunctionMode):
    """Skips the random start of each layer, which is most of the time that building takes."""

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if func in (torch.Tensor.uniform_, torch.nn.init.kaiming_uniform_):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs)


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
    try:
        text = importlib.util.decode_source(path.read_bytes())
    except FileNotFoundError:
        raise CmcsError(
            f"there is no file {path.absolute()}. Paths start at the working folder."
        ) from None
    except (OSError, SyntaxError, UnicodeDecodeError) as error:
        raise CmcsError(f"cannot read {path} as Python source: {error}") from None
    return OwnSource(
        text=text, class_name=class_name, folder=path.absolute().parent, package=package
    )


def _short(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)

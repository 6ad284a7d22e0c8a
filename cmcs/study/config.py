"""The typed configuration: config.yaml with a study's overlay merged in."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from cmcs.data import DataSettings
from cmcs.errors import CmcsError
from cmcs.evaluation.settings import EvaluationSettings
from cmcs.metrics import MetricSettings
from cmcs.settings import Settings, validate
from cmcs.study.shipped import ROOT, study_file
from cmcs.study.targets import Figure, Grids, Name, Names, Seeds, Table
from cmcs.study.yaml_files import not_utf8, read_yaml
from cmcs.training.recipe import Recipe

# These reach sbatch's command line.
SlurmName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.,-]+$", coerce_numbers_to_str=True)]


class RecipeSettings(Recipe):
    """A recipe whose length may be in epochs, and may differ between data sets."""

    steps: int | str | dict[str, int | str] = 300_000  # type: ignore[assignment]

    @field_validator("steps", mode="before")
    @classmethod
    def _valid_lengths(cls, steps: Any) -> Any:
        if isinstance(steps, dict):
            return {name: _length(length) for name, length in steps.items()}
        return _length(steps)

    def for_data(self, names: list[str | None], train_rows: int) -> Recipe:
        """The recipe for a data set that goes by `names`, the most specific first."""
        length = self.steps
        if isinstance(length, dict):
            name = next((name for name in [*names, "default"] if name in length), None)
            if name is None:
                raise CmcsError(f"there is no length for '{names[0]}'. Add one, or a `default`.")
            length = length[name]
        if isinstance(length, str):
            length = math.ceil(float(length.split()[0]) * train_rows / self.batch_size)
        return Recipe(**self.model_dump() | {"steps": length})


class Compute(Settings):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: PositiveInt = 1
    runs_per_gpu: Annotated[int, Field(ge=1, le=64)] = 1
    cuda_graph: bool = True
    checkpoint_minutes: PositiveFloat = 5


class Slurm(Settings):
    account: SlurmName | None = None
    cpu_partition: SlurmName | None = None
    gpu_partition: SlurmName | None = None
    gpu_type: (
        Annotated[str, Field(pattern=r"^[A-Za-z0-9_.]+$", coerce_numbers_to_str=True)] | None
    ) = None
    gpus: bool = True
    max_minutes: PositiveInt = 1440
    max_memory_mb: Annotated[int, Field(ge=1000)] = 64_000


class Config(Settings):
    study: Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$")]
    extends: str | None = None
    targets: Names | None = None
    reuse: list[str] = []
    datasets: Names
    seeds: Seeds
    methods: Names | None = None
    own_methods: dict[Name, str] = {}
    data_dir: Path | None = None
    data: dict[Name, DataSettings] = {}
    recipes: dict[str, RecipeSettings]
    hyperparameters: dict[str, Grids] = {}
    tables: dict[Name, Table]
    figures: dict[Name, Figure]
    evaluation: EvaluationSettings = EvaluationSettings()
    metrics: MetricSettings = MetricSettings()
    compute: Compute = Compute()
    slurm: Slurm = Slurm()
    # Requests that are made on the command line, as `--config partial=true`.
    partial: bool = False
    retrain: bool = False


def load_config(overlay: Mapping[str, Any], folder: Path = Path()) -> Config:
    """Validate `overlay` on top of config.yaml. `folder` is where its `extends` is looked for."""
    return validate(Config, merged(read_yaml(ROOT / "config.yaml"), _extended(overlay, folder)))


def check_file(path: str | Path) -> None:
    """Refuse a file that Snakemake would misread, or take too long over."""
    read_yaml(Path(path))
    try:
        Path(path).read_text(encoding="utf-8")  # YAML allows UTF-16, and Snakemake does not
    except UnicodeDecodeError:
        raise not_utf8(path) from None


def merged(base: Mapping[str, Any], overlay: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge, and anything else is replaced, as between Snakemake's own overlays."""
    result = dict(base)
    for key, value in overlay.items():
        both_mappings = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if both_mappings else value
    return result


def _extended(
    overlay: Mapping[str, Any], folder: Path, seen: tuple[Path, ...] = ()
) -> Mapping[str, Any]:
    if not overlay.get("extends"):
        return overlay
    try:
        parent = study_file(str(overlay["extends"]), folder).resolve()
    except CmcsError as error:
        raise CmcsError(f"extends: {error}") from None
    if parent in seen:
        raise CmcsError(f"extends: {parent} extends itself. Remove its `extends`.")
    return merged(_extended(read_yaml(parent), parent.parent, (*seen, parent)), overlay)


def _length(value: Any) -> int | str:
    """A whole number of steps, or text such as `100 epochs`."""
    match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d+)?)( *epochs?)?", str(value).strip().lower())
    count = float(match[1]) if match else 0.0
    if not match or not 0 < count <= 1e9 or not (match[2] or count.is_integer()):
        raise ValueError(f"give a positive number of steps, or `100 epochs`, not {value!r}.")
    return f"{count:g} epochs" if match[2] else int(count)

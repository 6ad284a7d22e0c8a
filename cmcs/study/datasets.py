"""Describe a study's data sets, also where a user's file is absent but its results are here."""

from collections.abc import Iterable
from pathlib import Path

from cmcs.data import DatasetInfo, DataSettings, MissingDataError, describe
from cmcs.errors import warn
from cmcs.files import digest, read_json, write_json
from cmcs.study.config import Config
from cmcs.study.paths import study_folder
from cmcs.study.plan import RESULTS, Plan

FORMAT = 1
RECORD = "datasets.json"


def describe_dataset(
    name: str, config: Config, data_dir: Path, splits: Iterable[str]
) -> DatasetInfo:
    settings, splits = config.data.get(name, DataSettings()), list(splits)
    try:
        return describe(name, settings, data_dir, splits)
    except MissingDataError:
        # Enough to find finished runs. A run that has to read the data still fails without it.
        for folder in [RESULTS / config.study, *map(study_folder, config.reuse)]:
            record = _records(folder).get(name)
            if record and _describes(record, settings) and {*splits} <= {*record["splits"]}:
                warn(
                    f"data.{name}: {settings.path} or its labels are not here. Using the "
                    f"results that {folder} holds for the data that was there when they were made."
                )
                record.pop("paths", None)
                return DatasetInfo.model_validate(record | {"settings": settings})
        raise


def record_own_datasets(plan: Plan) -> None:
    """Keep the description of each of the user's data sets beside the results."""
    if records := own_records(plan):
        content = {"datasets": _records(plan.folder) | records}
        write_json(plan.folder / RECORD, content, version=FORMAT)


def own_records(plan: Plan, moved: bool = False) -> dict[str, dict]:
    """With `moved`, for a configuration that knows the files by their names alone."""
    records = {}
    for name, info in plan.datasets.items():
        if info.kind == "own":
            paths = _paths(_by_file_names(info.settings) if moved else info.settings)
            stamps = {"settings": _stamp(info.settings), "paths": paths}
            records[name] = info.model_dump(mode="json") | stamps
    return records


def _by_file_names(settings: DataSettings) -> DataSettings:
    files = {"path": settings.path, "labels": settings.labels}
    return settings.model_copy(update={key: Path(path.name) for key, path in files.items() if path})


def _describes(record: dict, settings: DataSettings) -> bool:
    """Another path may be a slip for other data. The first release's records have no `paths`."""
    same_paths = record.get("paths", _paths(settings)) == _paths(settings)
    return same_paths and record["settings"] == _stamp(settings)


def _paths(settings: DataSettings) -> str:
    """From the working folder if inside it, so that a study can move. Hashed, as it gets shared."""
    paths = [path.absolute() for path in (settings.path, settings.labels) if path]
    return digest([str(path).removeprefix(f"{Path.cwd()}/") for path in paths])


def _records(folder: Path) -> dict[str, dict]:
    path = folder / RECORD
    return read_json(path, version=FORMAT)["datasets"] if path.exists() else {}


def _stamp(settings: DataSettings) -> str:
    """The settings, with files known by their names alone."""
    files = {"path": settings.path, "labels": settings.labels}
    return digest(settings.changed() | {key: path and path.name for key, path in files.items()})

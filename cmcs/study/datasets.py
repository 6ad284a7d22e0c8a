"""Describe a study's data sets, also where a user's file is absent but its results are here."""

from collections.abc import Iterable
from pathlib import Path

from cmcs.data import DatasetInfo, DataSettings, MissingDataError, describe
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
            if (
                record
                and record["settings"] == _stamp(settings)
                and {*splits} <= {*record["splits"]}
            ):
                return DatasetInfo.model_validate(record | {"settings": settings})
        raise


def record_own_datasets(plan: Plan) -> None:
    """Keep the description of each of the user's data sets beside the results."""
    records = {
        name: info.model_dump(mode="json") | {"settings": _stamp(info.settings)}
        for name, info in plan.datasets.items()
        if info.kind == "own"
    }
    if records:
        content = {"datasets": _records(plan.folder) | records}
        write_json(plan.folder / RECORD, content, version=FORMAT)


def _records(folder: Path) -> dict[str, dict]:
    path = folder / RECORD
    return read_json(path, version=FORMAT)["datasets"] if path.exists() else {}


def _stamp(settings: DataSettings) -> str:
    """The settings, with files known by their names alone, so that a study can be moved."""
    files = {"path": settings.path, "labels": settings.labels}
    return digest(settings.changed() | {key: path and path.name for key, path in files.items()})

"""A note of what runs.csv, and so the tables and figures, were last made from."""

from pathlib import Path
from typing import Any

from cmcs.files import digest, file_sha256, write_text
from cmcs.study.paths import RunFolder
from cmcs.study.plan import Plan

_UNRELATED: dict[str, Any] = {"data_dir": True, "config": {"compute", "slurm", "retrain"}}


def path(plan: Plan) -> Path:
    return plan.folder / ".state"


def remember(plan: Plan) -> None:
    write_text(path(plan), _current(plan))


def is_current(plan: Plan) -> bool:
    there = path(plan).exists() and (plan.folder / "runs.csv").exists()
    return there and path(plan).read_text() == _current(plan)


def current_outputs(plan: Plan) -> list[Path]:
    """runs.csv, and the tables, figures and report that were made from it as it now is."""
    if not is_current(plan):
        return []
    made = [
        *plan.folder.glob("tables/*"),
        *plan.folder.glob("figures/*"),
        *plan.folder.glob("*.html"),
    ]
    since = path(plan).stat().st_mtime
    return [plan.folder / "runs.csv", *(file for file in made if file.stat().st_mtime >= since)]


def _current(plan: Plan) -> str:
    """The plan, the runs that have ended, and the code that presents them."""
    ended = [name for name, run in plan.runs.items() if RunFolder(plan, run).scores.exists()]
    study = Path(__file__).parent
    sources = [study / "results.py", *sorted((study.parent / "report").rglob("*.*"))]
    code = [file_sha256(source) for source in sources if source.suffix != ".pyc"]
    return digest([plan.model_dump_json(exclude=_UNRELATED), ended, code])

"""The files that each table, figure and page of a study is written to."""

import re
from pathlib import Path

from cmcs.study.paths import RunFolder
from cmcs.study.plan import PLANS, Plan


def files(plan: Plan, name: str) -> list[Path]:
    """`name` is a table, a figure, `claims` or `report`."""
    tables, figures = plan.folder / "tables", plan.folder / "figures"
    if name == "report":
        return [plan.folder / "report.html"]
    if name == "claims":
        return [tables / "claims.csv", tables / "claims.md"]
    if name in plan.tables:
        stems = [name, f"{name}_published"] if paper_table(name) else [name]
        return [tables / f"{stem}.{suffix}" for stem in stems for suffix in ("csv", "md", "tex")]
    if is_kept(plan, name):
        return [figures / f"{name}.png"]
    suffixes = ["png", "pdf", "gif"] if plan.figures[name].animated else ["png", "pdf"]
    return [figures / f"{name}.{suffix}" for suffix in suffixes]


def paper_table(name: str) -> str | None:
    """The paper's table that this one repeats: `table1` for `table1` and `table1_six_shapes`."""
    match = re.fullmatch(r"(table[123567])(_\w+)?", name)
    return match[1] if match else None


def is_kept(plan: Plan, figure: str) -> bool:
    """A partial request does not draw over a figure whose runs' pictures are gone for good."""
    if not (plan.config.partial and plan.figures[figure].needs_pictures):
        return False
    folders = (RunFolder(plan, run) for run in plan.runs_of(figure))
    drawn = (plan.folder / "figures" / f"{figure}.png").exists()
    return drawn and any(not folder.pictures.exists() and folder.was_purged() for folder in folders)


def figures_to_draw(plan: Plan, animated: bool) -> list[str]:
    names = [name for name, figure in plan.figures.items() if figure.animated == animated]
    return [name for name in names if not is_kept(plan, name)]


def request(name: str) -> Path:
    """An empty file that is newer than any output, and so has one that reads it made again."""
    path = PLANS / f"request-{name}"
    path.touch()
    return path

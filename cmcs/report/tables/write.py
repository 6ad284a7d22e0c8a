"""Write a table of the plan as CSV, Markdown and LaTeX."""

from cmcs.files import write_text
from cmcs.report.document import as_csv, as_markdown, as_text
from cmcs.report.tables import published
from cmcs.report.tables.latex import as_latex
from cmcs.report.tables.layout import ScoreTable
from cmcs.study.plan import Plan


def write_table(plan: Plan, name: str) -> str:
    """Also write NAME_published where the paper has the table. Returns text for a terminal."""
    board = ScoreTable(plan, name)
    document = board.document()
    versions = {name: (document, board.records())}
    if name in published.TABLES:
        versions[f"{name}_published"] = published.document(board), published.records(board)
    folder = plan.folder / "tables"
    for stem, (version, records) in versions.items():
        write_text(folder / f"{stem}.csv", as_csv(records))
        write_text(folder / f"{stem}.md", as_markdown(version))
        write_text(folder / f"{stem}.tex", as_latex(version))
    return as_text(document)

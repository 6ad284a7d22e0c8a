"""Set each of the paper's cells beside ours, under the protocol `authors`."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from cmcs.report.document import Block, Document, Entry
from cmcs.report.experiment import (
    Statement,
    departure_warning,
    departures,
    facts,
    incomplete_warning,
)
from cmcs.report.grouping import grouped
from cmcs.report.rankings import OLD_SCORES, marks
from cmcs.report.tables.cells import Cell
from cmcs.report.tables.layout import ScoreTable
from cmcs.report.tables.published import PaperCell, counterpart, paper_cells
from cmcs.report.wording import (
    catalogue_title,
    counted,
    listed,
    metric_title,
    scale,
    setting_text,
    split_title,
    spread,
    target_title,
)
from cmcs.results.outputs import scoreboard_tables
from cmcs.results.records import Results
from cmcs.study.measures import BUILT_IN_MEASURES, Measure
from cmcs.study.plan import Plan

Status = Literal["matched", "higher", "lower", "not run"]
STATUSES: tuple[Status, ...] = ("matched", "higher", "lower", "not run")

TITLE = "Scoreboard: the paper's cells beside ours"
RULE = (
    "A cell is matched if our mean is within two of the paper's standard deviations of the "
    "paper's mean, or within one point if that is more. Otherwise ours is higher or lower, which "
    "for an error means worse or better. Scores are × 100. Table 1 is our autoencode error."
)
NO_DATA = "no data"
STAND_INS = {"rendered": "rendered", "subset": "a subset"}

# A study need not have every method of the paper, and a report loads no method's class.
METHOD_TITLES = {
    "beta_vae": "β-VAE",
    "beta_tcvae": "β-TCVAE",
    "factor_vae": "Factor-VAE",
    "clg_vae": "CLG-VAE",
    "ada_gvae": "Ada-GVAE",
    "vae_maga": "VAE-MAGA",
    "groupified_vae": "Groupified-VAE",
    "homomorphism_ae": "Homomorphism AE",
    "cmcs_gt": "CMCS-GT",
    "cmcs_sp": "CMCS-SP",
    "cmcs_semi": "CMCS-semi",
    "ablation_gl": "GL(n)",
    "ablation_add": "Vector addition",
    "ablation_surjective": "Surjective map",
}


@dataclass(frozen=True)
class Pair:
    """`data` is the kind of our data set, and `absence` why we have no value."""

    theirs: PaperCell
    ours: Cell | None = None
    data: str = ""
    absence: str = ""

    @property
    def measure(self) -> Measure:
        return BUILT_IN_MEASURES[self.theirs.metric]

    @property
    def printed_mean(self) -> float | None:
        """Ours, in the paper's units."""
        mean = self.ours.mean if self.ours else None
        return None if mean is None else mean * scale(self.measure)

    @property
    def tolerance(self) -> float:
        return max(2 * self.theirs.sd, 1)

    @property
    def status(self) -> Status:
        if self.printed_mean is None:
            return "not run"
        gap = self.printed_mean - self.theirs.mean
        if abs(gap) <= self.tolerance + 1e-9:  # so that rounding does not decide the very edge
            return "matched"
        return "higher" if gap > 0 else "lower"

    @property
    def is_unfitted(self) -> bool:
        return bool(self.ours and self.ours.variant.unfitted)

    @property
    def is_provisional(self) -> bool:
        """A setting that has not run may yet take the cell."""
        return bool(self.ours and not self.ours.has_every_rival)

    @property
    def note(self) -> str:
        if self.ours is None:
            return self.absence
        return listed(filter(None, [marks(self.ours), OLD_SCORES if self.ours.caveats else ""]))

    @property
    def row_title(self) -> str:
        title, variant = METHOD_TITLES[self.theirs.method], self.theirs.variant
        if variant == "best":
            return title
        return f"{title} ({setting_text(dict(each.split('=') for each in variant.split()))})"

    @property
    def metric_title(self) -> str:
        return metric_title(BUILT_IN_MEASURES, self.theirs.metric, self.theirs.split)


class Scoreboard:
    def __init__(self, plan: Plan, results: Results) -> None:
        self.plan, tables = plan, scoreboard_tables(plan)
        found: dict[PaperCell, list[Cell]] = {}
        for table in (ScoreTable(plan, results, name) for name in tables):
            for cell in sorted(table.cells, key=lambda cell: self._data(cell) != "official"):
                if cell.metric != "reconstruction_pivot" and (theirs := counterpart(table, cell)):
                    found.setdefault(theirs, []).append(cell)
        self.pairs = [self._pair(theirs, found.get(theirs, [])) for theirs in paper_cells()]
        self.tally = Counter(pair.status for pair in self.pairs)
        warnings = [
            incomplete_warning(plan, results, tables),
            departure_warning(plan, plan.runs_of(*tables), by_place=False),
        ]
        self.statement = Statement(list(filter(None, warnings)), facts(plan, results, tables))

    def _data(self, cell: Cell) -> str:
        return self.plan.datasets[cell.group.scope.dataset].kind

    def _pair(self, theirs: PaperCell, candidates: list[Cell]) -> Pair:
        """The first candidate that has a value, however near another may be."""
        if ours := next((cell for cell in candidates if cell.values), None):
            return Pair(theirs, ours, self._data(ours))
        if candidates:
            return Pair(theirs, absence=" or ".join(candidates[0].losses))
        has_data = any(info.stands_for == theirs.dataset for info in self.plan.datasets.values())
        return Pair(theirs, absence="not in the study" if has_data else NO_DATA)

    def finding(self) -> str:
        tally, run = self.tally, len(self.pairs) - self.tally["not run"]
        text = f"We ran {run} of the paper's {len(self.pairs)} published cells"
        if not run:
            return f"{text}."
        text += (
            f": {tally['matched']} matched, {tally['higher']} came out higher "
            f"and {tally['lower']} lower."
        )
        if unfitted := sum(pair.is_unfitted for pair in self.pairs):
            matched = sum(pair.is_unfitted and pair.status == "matched" for pair in self.pairs)
            text += (
                f" Runs that are not fitted gave {unfitted} cells, and {matched} of the matches."
            )
        if provisional := sum(pair.is_provisional for pair in self.pairs):
            text += (
                f" The search for the best setting is unfinished in {counted(provisional, 'cell')}."
            )
        return text

    def records(self) -> list[dict[str, Any]]:
        """In the units of runs.csv."""

        def record(pair: Pair) -> dict[str, Any]:
            theirs, ours, unit = pair.theirs, pair.ours, scale(pair.measure)
            return {
                **{key: getattr(theirs, key) for key in ("table", "dataset", "split", "method")},
                "row": "" if theirs.variant == "best" else theirs.variant,
                "metric": theirs.metric,
                "status": pair.status,
                "published_mean": round(theirs.mean / unit, 6),
                "published_sd": round(theirs.sd / unit, 6),
                "tolerance": round(pair.tolerance / unit, 6),
                "mean": ours and ours.mean,
                "sd": ours and ours.sd,
                "seeds": ours and len(ours.values),
                "variant": ours and ours.variant.label,
                "our_dataset": ours and ours.group.scope.dataset,
                "data": pair.data,
                "unfitted_seeds": ours and _unfitted_seeds(ours),
                "departures": ours and listed(departures(self.plan, ours.variant.runs[0])),
                "note": pair.note,
                "study": self.plan.config.study,
            }

        return list(map(record, self.pairs))

    def document(self) -> Document:
        tables = grouped(self.pairs, lambda pair: pair.theirs.table)
        parts = {target_title(name, ""): pairs for name, pairs in tables.items()}
        counts = [
            [Entry(title), *(Entry(str(sum(p.status == s for p in pairs))) for s in STATUSES)]
            for title, pairs in (parts | {"All": self.pairs}).items()
        ]
        header = [Entry("Table"), *(Entry(status.capitalize()) for status in STATUSES)]
        blocks = [Block("Summary", header, counts, text_columns=1, lead=self.finding())]
        for title, pairs in parts.items():
            blocks += [_block(f"{title}: {place}", inside) for place, inside in by_data(pairs)]
        return Document(TITLE, self.statement, blocks, [RULE])


def _unfitted_seeds(cell: Cell) -> int | None:
    return len(cell.variant.unfitted) if cell.variant.fitted_below else None


def by_data(pairs: list[Pair]) -> list[tuple[str, list[Pair]]]:
    """Under the title of each of the paper's data sets, which says if ours stands in for it."""
    found = []
    for dataset, inside in grouped(pairs, lambda pair: pair.theirs.dataset).items():
        kinds = {STAND_INS.get(pair.data, pair.data) for pair in inside if pair.ours}
        label = "" if kinds <= {"official"} else f" (ours: {' or '.join(sorted(kinds))})"
        found.append((catalogue_title(dataset) + label, inside))
    return found


def column_of(pair: Pair) -> str:
    """Table 1 has a column for each split, and the others one for each score."""
    return pair.metric_title if pair.theirs.split == "full" else split_title(pair.theirs.split)


def _block(title: str, pairs: list[Pair]) -> Block:
    header = [Entry("Method"), *map(Entry, grouped(pairs, column_of))]
    rows = grouped(pairs, lambda pair: pair.row_title)
    body = [[Entry(name), *map(_entry, row)] for name, row in rows.items()]
    return Block(title, header, body, text_columns=1)


def _entry(pair: Pair) -> Entry:
    paper = f"paper {pair.theirs.mean:.2f} ± {pair.theirs.sd:.2f}"
    if pair.ours is None or pair.ours.mean is None:
        return Entry("not run", [pair.absence, paper])
    ours = f"ours {spread(pair.measure, pair.ours.mean, pair.ours.sd)}"
    remarks = [counted(len(pair.ours.values), "seed") * pair.ours.has_every_seed, pair.note]
    details = [ours, paper, listed(filter(None, remarks))]
    return Entry(pair.status, details, bold=pair.status == "matched")

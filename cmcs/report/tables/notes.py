"""The sentences under a table: how to read it, and what to beware of."""

from collections.abc import Iterable

from cmcs.evaluation.settings import USUAL_ROWS
from cmcs.report.grouping import Group, grouped
from cmcs.report.tables.cells import Cell
from cmcs.report.tables.differences import Difference, difference_legend
from cmcs.report.wording import criterion_text, listed, seed_list, setting_text
from cmcs.study.plan import Plan

_TWINS = {
    "held_out_twins": "held-out picture(s) that equal a training picture",
    "validation_twins": "validation picture(s) that equal a training or held-out one",
}


def legend(cells: list[Cell], has_winners: bool, differences: list[Difference]) -> str:
    metrics = {cell.metric for cell in cells}
    sentences = ["One seed, so there is no spread."]
    if any(len(cell.group.seeds) > 1 for cell in cells):
        sentences = ["Mean ± standard deviation over seeds."]
    if any(cell.measure.percent for cell in cells):
        sentences.append("Scores are × 100.")
    if has_winners:
        sentences.append("Bold marks the best mean.")
    searched = [cell for cell in cells if cell.group.searched]
    criteria = [c.group.measures[c.criterion] for c in searched if c.group.chosen_by]
    if criteria:
        best = listed(map(criterion_text, criteria), " or ")
        sentences.append(f"Each row is one setting, that with the best {best}.")
    elif searched:
        sentences.append(
            "As in the paper, a cell shows its best setting, chosen on the reported score."
        )
    if any(cell.unbiased for cell in cells):
        sentences.append(
            "“Unbiased” chooses on the other seeds and scores on the one left out, in turn."
        )
    if any(cell.metric != cell.chosen_on and not cell.group.chosen_by for cell in searched):
        sentences.append("A cell that names no setting has the one chosen on the error.")
    if "reconstruction_pivot" in metrics:
        sentences.append(
            "“Autoencode” encodes and decodes the held-out image, and is comparable across "
            "methods. The pivot protocol moves the codes of 32 training images by the "
            "difference in labels. CMCS is trained for that only with λ_de above zero, or pinned "
            "spare dimensions."
        )
    if "predicted_accuracy" in metrics:
        sentences.append(
            "A held-out row is predicted if every factor on which the split depends is right."
        )
    sentences.append(difference_legend(differences))
    return " ".join(filter(None, sentences))


def control_notes(plan: Plan, table: str) -> list[str]:
    encoders = list(filter(plan.is_an_encoder, plan.runs_of(table)))
    notes = []
    if any(run.method not in plan.own_encoders for run in encoders):
        notes.append(
            "The random projection is a control: the pixels times a seeded Gaussian matrix, "
            "as wide as an outside code. A score that it reaches takes no learning."
        )
    is_large = any(plan.datasets[run.dataset].rows > USUAL_ROWS for run in encoders)
    if is_large and not plan.config.evaluation.rows:
        notes.append(
            f"An encoder or a control is given at most {USUAL_ROWS:,} rows of each side of a "
            "split. Set evaluation.rows to give every method the same rows."
        )
    return notes


def _remarks(opening: str, reasons: list[tuple[Cell, str]]) -> list[str]:
    """One sentence for each reason, which names its rows and columns."""
    return [
        f"{opening} {listed(cell.group.title for cell, _ in pairs)} "
        f"({listed((cell.title for cell, _ in pairs), '; ')}): {reason}."
        for reason, pairs in grouped(reasons, lambda pair: pair[1].rstrip(".")).items()
    ]


def cell_notes(cells: list[Cell]) -> list[str]:
    undefined = [(cell, reason) for cell in cells for reason in cell.undefined.values()]
    caveats = [(cell, caveat) for cell in cells for caveat in cell.caveats]
    return _remarks("Undefined for", undefined) + _remarks("Take care with", caveats)


def twin_count(group: Group, key: str) -> int | None:
    """How many pictures the scores leave out as twins. None if the runs did not look for any."""
    counts = (count for variant in group.variants for count in variant.values(key).values())
    return next(map(int, counts), None)


def twin_notes(groups: Iterable[Group]) -> list[str]:
    notes = (
        f"{group.scope.title}: the scores leave out {count:,} {words}."
        for group in groups
        for key, words in _TWINS.items()
        if (count := twin_count(group, key))
    )
    return list(dict.fromkeys(notes))


def few_rows_notes(cells: list[Cell]) -> list[str]:
    """On small data the downstream scores mean less, and the protocol's phrase does not say so."""
    notes = (
        f"{cell.group.scope.title}: {note}"
        for cell in cells
        if cell.metric.startswith("downstream_")
        for result in cell.variant.finished
        for note in result.notes
        if note.startswith("Downstream ")
    )
    return list(dict.fromkeys(notes))


def divergence_notes(groups: Iterable[Group]) -> list[str]:
    return [
        f"Diverged: {listed(filter(None, [group.title, setting_text(variant.named_settings)]))} on "
        f"{group.scope.title}, {seed_list(variant.diverged)} "
        f"({variant.results[variant.diverged[0]].divergence})."
        for group in groups
        for variant in group.variants
        if variant.diverged
    ]

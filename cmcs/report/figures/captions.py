"""The words of a figure. The page repeats them, so this loads no matplotlib."""

from dataclasses import dataclass

from cmcs.report.experiment import state
from cmcs.report.figures.best_setting import Pick, Picks
from cmcs.report.tables.layout import divergence_notes
from cmcs.report.wording import listed, seed_list, target_title
from cmcs.study.plan import Plan

_KINDS = {
    "curves": (
        "Held-out error over training",
        "Solid lines are the mean over seeds on a fixed sample of held-out images, and bands the "
        "range. Dotted lines are the training error.",
    ),
    "worst": (
        "The worst held-out reconstructions, and DCI importance",
        "Left: the held-out images with the largest error, their reconstructions (autoencode) and "
        "that error. Right: each code dimension's share of the importance for each factor, on "
        "training rows; one dark square in each row and column is disentangled.",
    ),
    "recombination": (
        "Where an unseen combination lands",
        "The head is the first half of the factors and the tail the rest. If a code is a head part "
        "plus a tail part, the unseen code lies where it is expected. Panels show one held-out "
        "image on the first two principal components, and dashed lines each set's main direction. "
        "The distance is that of the full codes, averaged over held-out images, as a share of the "
        "typical distance between two codes.",
    ),
    "tradeoff": (
        "Reconstruction error against disentanglement",
        "Large markers are means, and small ones single seeds. The top left is best.",
    ),
    "traversal": (
        "Traversals of each code dimension",
        "One image's code is moved along one dimension at a time, and decoded. A factor is named "
        "beside a dimension that holds over half of its DCI importance.",
    ),
    "circles": (
        "Each factor's codes on their circle",
        "Dots are the angles of the dimension that the factor owns, for training images, spread "
        "outwards to be seen. Spokes are each label's mean angle. A consistent symmetry spaces "
        "them evenly and in order.",
    ),
}
_CRITERIA = {"mig": "MIG", "reconstruction": "error"}


@dataclass(frozen=True)
class Words:
    title: str
    warnings: list[str]
    small_print: list[str]


def words_of(plan: Plan, name: str, picks: Picks) -> Words:
    figure, statement = plan.figures[name], state(plan, plan.runs_of(name))
    title, reading = _KINDS[figure.kind]
    every = [pick for row in picks.values() for pick in row]
    warnings = list(statement.warnings)
    if figure.needs_pictures and any(pick.variant.finished and not pick.shown for pick in every):
        warnings.insert(0, "Incomplete: some finished runs have no pictures yet.")
    if criteria := [_CRITERIA[pick.chosen_on] for pick in every if pick.group.searched]:
        reading += f" Each method is shown at the setting with its best {listed(criteria, ' or ')}."
    small_print = [reading, *([] if figure.needs_pictures else [_settings(picks)])]
    small_print += [*divergence_notes(pick.group for pick in every), statement.facts]
    return Words(target_title(name, title), warnings, small_print)


def _settings(picks: Picks) -> str:
    def described(pick: Pick) -> str:
        missing = pick.variant.missing
        parts = [pick.setting, f"{seed_list(missing)} missing" if missing else ""]
        inside = listed(filter(None, parts), "; ")
        return f"{pick.group.title} ({inside})" if inside else pick.group.title

    rows = {scope.title: listed(map(described, row)) for scope, row in picks.items()}
    if len(set(rows.values())) == 1:
        rows = {"Settings": next(iter(rows.values()))}
    return " ".join(f"{title}: {text}." for title, text in rows.items())

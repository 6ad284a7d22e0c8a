"""The words of a figure. The page repeats them."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from cmcs.report.experiment import state
from cmcs.report.figures.best_setting import Pick, Picks, each_pick
from cmcs.report.tables.notes import divergence_notes
from cmcs.report.wording import criterion_text, listed, seed_list, target_title
from cmcs.results.records import Results
from cmcs.study.plan import Plan


@dataclass(frozen=True)
class Words:
    title: str
    warnings: list[str]
    small_print: list[str]


def module_of(kind: str) -> ModuleType:
    return import_module(f"{__package__}.{kind}")


def words_of(plan: Plan, results: Results, name: str, picks: Picks) -> Words:
    figure, statement = plan.figures[name], state(plan, results, name)
    kind, every = module_of(figure.kind), each_pick(picks)
    reading, warnings = kind.CAPTION, list(statement.warnings)
    if figure.needs_pictures and any(pick.variant.finished and not pick.shown for pick in every):
        warnings.insert(0, "Incomplete: some finished runs have no pictures yet.")
    if figure.kind == "mig_curves" and (untracked := _without_mig(every)):
        warnings.append(f"Left out, as they were trained before MIG was tracked: {untracked}.")
    if unfitted := [pick.group.name for pick in every if pick.variant.unfitted]:
        warnings.append(f"Not fitted: {listed(unfitted)}.")
    if unchosen := [pick.group.name for pick in every if pick.group.could_not_choose]:
        warnings.append(f"At the first setting, for want of a score: {listed(unchosen)}.")
    searched = [pick for pick in every if pick.group.searched]
    if criteria := [criterion_text(plan.measures[pick.chosen_on]) for pick in searched]:
        reading += f" Each method is shown at the setting with its best {listed(criteria, ' or ')}."
    methods = [plan.methods[method] for method in figure.methods or []]
    if figure.needs_decoder and (left_out := [m.title for m in methods if not m.has_decoder]):
        reading += f" Left out for want of a decoder: {listed(left_out)}."
    small_print = [reading, *([] if figure.needs_pictures else [_settings(picks)])]
    small_print += [*divergence_notes(pick.group for pick in every), statement.facts]
    return Words(target_title(name, kind.TITLE), warnings, small_print)


def caption(kind: str, words: Words) -> str:
    """One paragraph, with no number, as the paper that shows the figure gives its own."""
    return " ".join([f"{module_of(kind).TITLE}.", *words.warnings, *words.small_print])


def _without_mig(picks: list[Pick]) -> str:
    names = []
    for pick in picks:
        curves = {each.run.seed: each.history.get("curve", []) for each in pick.variant.finished}
        if seeds := [seed for seed, rows in curves.items() if all("mig" not in r for r in rows)]:
            names.append(f"{pick.group.name} ({seed_list(seeds)})")
    return listed(names)


def _settings(picks: Picks) -> str:
    def described(pick: Pick) -> str:
        missing = pick.variant.missing
        parts = [pick.setting, f"{seed_list(missing)} missing" if missing else ""]
        inside = listed(filter(None, parts), "; ")
        return f"{pick.group.title} ({inside})" if inside else pick.group.title

    texts = {scope: listed(map(described, row)) for scope, row in picks.items()}
    if len(set(texts.values())) == 1:
        return f"Settings: {listed(texts.values())}."
    return " ".join(f"{scope.title}: {text}." for scope, text in texts.items())

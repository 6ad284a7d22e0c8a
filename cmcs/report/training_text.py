"""How a set of runs was trained, in a sentence or a few."""

from cmcs.report.grouping import grouped, scope_of
from cmcs.report.wording import dataset_title, listed, seed_list
from cmcs.study.plan import Plan, Run

_OPTIMISERS = {"adam": "Adam", "soap": "SOAP"}


def training_text(plan: Plan, runs: list[Run]) -> str:
    if not runs:
        return "none here"
    if not _differs_by_dataset(runs):
        return _by_optimiser(plan, runs)
    return "on " + ". On ".join(
        f"{title}, {_by_optimiser(plan, inside)}"
        for title, inside in _by_dataset(plan, runs).items()
    )


def _differs_by_dataset(runs: list[Run]) -> bool:
    """Whether a method has another network or optimiser on one data set than on the next."""
    for of_method in grouped(runs, lambda run: run.method).values():
        choices = {
            frozenset((run.recipe.network, run.recipe.optimiser) for run in inside)
            for inside in grouped(of_method, lambda run: run.dataset).values()
        }
        if len(choices) > 1:
            return True
    return False


def _by_dataset(plan: Plan, runs: list[Run]) -> dict[str, list[Run]]:
    return grouped(runs, lambda run: dataset_title(plan.datasets[run.dataset]))


def _by_optimiser(plan: Plan, runs: list[Run]) -> str:
    by_optimiser = grouped(runs, lambda run: run.recipe.optimiser)
    if len(by_optimiser) == 1:
        return _recipes(plan, runs) + (", with SOAP" if "soap" in by_optimiser else "")
    return ". And ".join(
        f"{_recipes(plan, inside)}, with {_OPTIMISERS[optimiser]} for "
        + listed(plan.methods[run.method].title for run in inside)
        for optimiser, inside in by_optimiser.items()
    )


def _recipes(plan: Plan, runs: list[Run]) -> str:
    titles = {name: plugin.title for name, plugin in plan.config.own_networks.items()}
    networks = [titles.get(run.recipe.network) or run.recipe.network for run in runs]
    parts = [f"{listed(networks, ' and ')} network", _steps(plan, runs), _seeds(plan, runs)]
    if (precisions := listed(run.recipe.precision for run in runs)) != "float32":
        parts.append(f"{precisions} precision")
    return ", ".join(parts)


def _seeds(plan: Plan, runs: list[Run]) -> str:
    """Of each data set, where they differ."""
    seeds = {title: _seeds_on(plan, inside) for title, inside in _by_dataset(plan, runs).items()}
    if len(set(seeds.values())) == 1:
        return listed(seeds.values())
    return listed(f"{text} on {title}" for title, text in seeds.items())


def _seeds_on(plan: Plan, runs: list[Run]) -> str:
    """The seeds of one data set, with the methods that lack some."""
    every = seed_list(run.seed for run in runs)
    by_method = grouped(runs, lambda run: plan.methods[run.method].title)
    by_seeds = grouped(by_method, lambda title: seed_list(run.seed for run in by_method[title]))
    fewer = [
        f"{seeds} for {listed(titles)}" for seeds, titles in by_seeds.items() if seeds != every
    ]
    return f"{every} (only {listed(fewer, '; ')})" if fewer else every


def _steps(plan: Plan, runs: list[Run]) -> str:
    """With the methods that a recipe gives a length of their own."""
    named = {method for recipe in plan.config.recipes.values() for method in recipe.method_steps}
    usual = [run for run in runs if run.method not in named]
    parts = [_lengths(plan, usual)] if usual else []
    for method, inside in grouped(runs, lambda run: run.method).items():
        if method in named:
            parts.append(f"{_lengths(plan, inside)} for {plan.methods[method].title}")
    return listed(parts)


def _lengths(plan: Plan, runs: list[Run]) -> str:
    lengths = grouped(runs, lambda run: run.recipe.steps)
    splits = {frozenset((run.dataset, run.split) for run in inside) for inside in lengths.values()}
    if len(splits) == 1:
        return f"{listed((f'{steps:,}' for steps in sorted(lengths)), ' or ')} steps"
    return listed(
        f"{steps:,} steps ({listed((scope_of(plan, r).title for r in inside), '; ')})"
        for steps, inside in lengths.items()
    )

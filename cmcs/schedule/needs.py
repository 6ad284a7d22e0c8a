"""The one answer to "must this run?", from the plan and the files that exist. Nothing writes."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cmcs.errors import CmcsError
from cmcs.jobs import aggregate
from cmcs.report.claims import evidence
from cmcs.report.claims.definitions import Claim
from cmcs.results import outputs, runs_csv
from cmcs.results.paths import RunFolder, blind_file, has_data, udr_file
from cmcs.schedule.stored import unshown_runs
from cmcs.study.plan import Plan, Run
from cmcs.study.scorings import Scoring


@dataclass(frozen=True)
class Needs:
    """What a request has to make."""

    plan: Plan
    # It judges the files as they were when it first looked.
    _found_stages: dict[tuple[str, ...], list[str]] = field(default_factory=dict)
    _found_inputs: dict[str, list[Path]] = field(default_factory=dict)
    _found_evidence: dict[str, dict[str, list[Run]]] = field(default_factory=dict)
    _found_unshown: dict[str, set[str]] = field(default_factory=dict)

    # What a run lacks

    def stages(self, run: Run, *targets: str) -> list[str]:
        """The stages that the run must go through for `targets`, by default for all of its own."""
        key = (run.name, *(targets or self._targets_of[run.name]))
        if key not in self._found_stages:
            self._found_stages[key] = self._find_stages(run, key[1:])
        return self._found_stages[key]

    def _find_stages(self, run: Run, targets: tuple[str, ...]) -> list[str]:
        folder = self.folders[run.name]
        stages = ["metrics"] if self.missing_scores(run, *targets) else []
        udr = [self._udr[target].get(run.name) for target in targets]
        if not all(path.exists() for path in udr if path):
            stages.append("compare_seeds")
        pictures = [path for target in targets for path in self._pictures(folder, target)]
        if not all(map(Path.exists, pictures)) or (stages and not folder.codes.exists()):
            if not folder.has_model:
                # On another device a training ends elsewhere, so new weights need new scores.
                return ["train", "encode", "metrics"]
            return ["encode", *stages]
        return stages

    def missing_scores(self, run: Run, *targets: str) -> list[Path]:
        folder, targets = self.folders[run.name], targets or self._targets_of[run.name]
        paths = dict.fromkeys(path for target in targets for path in self._scores(folder, target))
        return [path for path in paths if not path.exists()]

    def stages_of(self, *names: str) -> dict[str, list[str]]:
        """For each run behind these outputs or claims, the stages that they still need of it."""
        found: dict[str, list[str]] = {}
        for name in names:
            for target, runs in self._shown_by(name).items():
                for run in runs:
                    found.setdefault(run.name, []).extend(self._stages_for(run, target, name))
        return found

    def to_train(self, *names: str) -> list[Run]:
        """For these outputs or claims, by default for the whole study."""
        stages = self.stages_of(*(names or self.plan.selected))
        return [self.plan.runs[name] for name, left in stages.items() if "train" in left]

    @cached_property
    def turns(self) -> dict[str, int]:
        """0 for the runs of a row's first seed, 1 for its second, and so on. They train in turn."""
        turns: dict[str, int] = {}
        for name, target in self.plan.targets.items():
            for run in self.plan.runs_of(name):
                seeds = target.seeds_on(run.dataset)
                place = seeds.index(run.seed) if run.seed in seeds else 0
                turns[run.name] = min(place, turns.get(run.name, place))
        return turns

    # What a request stands for

    @cached_property
    def claims(self) -> dict[str, Claim]:
        return evidence.claims_of(self.plan)

    @cached_property
    def targets(self) -> dict[str, list[str]]:
        """For each name that can be asked for beside `report`, its outputs or its claim."""
        plan = self.plan
        names = [*plan.config.tables, *plan.config.figures, *self.claims, "claims", "scoreboard"]
        groups = {"tables": [*plan.tables, "claims"], "figures": [*plan.figures]}
        if outputs.scoreboard_tables(plan):
            groups["tables"].append("scoreboard")
        return {name: [name] for name in names} | groups

    def require_target(self, name: str) -> None:
        if name in self.claims:
            evidence.require_testable(self.plan, self.claims[name])
        if name == "scoreboard" and not outputs.scoreboard_tables(self.plan):
            raise CmcsError(
                "the scoreboard needs one of the paper's tables under its authors' protocol. "
                "Add `protocol: authors` to a table such as table2."
            )
        self.plan.require_target(name)

    def refuse_emptying(self, *names: str) -> None:
        """A partial request with nothing to show may not replace outputs that show something."""
        plan = self.plan
        if not plan.config.partial:
            return
        shown = (self._shown_by(name) for name in names if name not in self.claims)
        targets = [target for each in shown for target in each]
        for target in targets:
            folders = (self.folders[name] for name in plan.selected[target])
            if any(self._scores(folder, target)[0].exists() for folder in folders):
                return
        made = [path for target in targets for path in outputs.files(plan, target) if path.exists()]
        if made and runs_csv.lists_results_like(plan, plan.runs_of(*targets)):
            raise CmcsError(
                "no run of this request has finished under these settings, so it would leave "
                f"{made[0]} empty. Run it without `partial=true`, or under another `study`."
            )

    # What an output reads

    def inputs(self, *names: str) -> list[Path]:
        """The files behind outputs or claims. No run is retrained unasked."""
        files = []
        for name in names:
            for target in self._shown_by(name):
                self._refuse_retraining(target, name)
            files += self._inputs(name)
        return list(dict.fromkeys(files))

    def pictures(self, figure: str) -> list[Path]:
        return [path for path in self._inputs(figure) if path.name.startswith("pictures-")]

    def outdated(self) -> list[Path]:
        """The aggregates that must be written again if they are asked for, even if they exist."""
        plan = self.plan
        return [
            aggregate.aggregate_file(plan, name)
            for name in outputs.names(plan)
            if not (aggregate.is_current(plan, name) and all(map(Path.exists, self._inputs(name))))
        ]

    def is_runs_csv_outdated(self, *names: str) -> bool:
        """Whether it will be, once the outputs `names` are made."""
        files = (path for name in names for path in self._inputs(name))
        return not (all(map(Path.exists, files)) and runs_csv.is_current(self.plan))

    def _shown_by(self, name: str) -> dict[str, list[Run]]:
        """The runs of each table and figure that an output shows, or that a claim is judged on."""
        if name not in self.claims:
            return {each: self.plan.runs_of(each) for each in aggregate.targets_of(self.plan, name)}
        if name not in self._found_evidence:
            shown = self._found_evidence[name] = defaultdict(list)
            for each in evidence.needed_evidence(self.plan, self.claims[name]):
                shown[each.table] += each.runs
        return self._found_evidence[name]

    def _inputs(self, name: str) -> list[Path]:
        if name not in self._found_inputs:
            self._found_inputs[name] = self._find_inputs(name)
        return self._found_inputs[name]

    def _find_inputs(self, name: str) -> list[Path]:
        """A partial request takes the files that are there."""
        plan, files, blind = self.plan, list[Path](), dict[tuple[str, str], None]()
        for target, runs in self._shown_by(name).items():
            for run in runs:
                folder, pair = self.folders[run.name], (run.dataset, run.split)
                stages = [] if plan.config.partial else self._stages_for(run, target, name)
                needed = self._scores(folder, target)
                if name == target:
                    needed += self._pictures(folder, target)
                # New weights make a reused study's files of no use.
                files += map(folder.here, needed) if "train" in stages else needed
                # No data is fetched for the blind predictors alone, so scores still make tables.
                if "encode" in stages or pair in self.prepared:
                    blind[pair] = None
            files += filter(None, (self._udr[target].get(run.name) for run in runs))
        if plan.config.partial:
            files = list(filter(Path.exists, files))
        return files + [blind_file(plan, *pair) for pair in blind]

    def _stages_for(self, run: Run, target: str, name: str) -> list[str]:
        """Only a figure itself needs pictures, and not the claims or the page's scores."""
        stages = self.stages(run, target)
        if name != target and self._pictures(self.folders[run.name], target):
            return stages if self.missing_scores(run, target) else []
        return stages

    def _refuse_retraining(self, target: str, name: str) -> None:
        if self.plan.config.partial:
            return
        shown = self._shown_by(name)[target]
        to_train = [run for run in shown if "train" in self._stages_for(run, target, name)]
        for run in to_train:
            self.plan.require_trainable(run)
        purged = [run.name for run in to_train if self.folders[run.name].was_purged()]
        if purged and not self.plan.config.retrain:
            raise CmcsError(
                f"{target} would train {len(purged):,} finished run(s) again, as their weights "
                f"have been removed (the first is {purged[0]}). Add `--config retrain=true` to go "
                "ahead, or `--config partial=true` to keep the figures that are there. The target "
                "`tables` needs no weights while the metric settings stay."
            )

    def _scores(self, folder: RunFolder, target: str) -> list[Path]:
        """No finished run is trained again, unasked, for the sake of one more metric."""
        scorings = self._scorings[target]
        main = folder.scores(scorings[0])
        further = list(map(folder.scores, folder.further_scorings(scorings, self._metrics[target])))
        if further and not self.plan.config.retrain and _has_only_scores(folder, main):
            further = list(filter(Path.exists, further))
        return [main, *further]

    def _pictures(self, folder: RunFolder, target: str) -> list[Path]:
        """Nor is one trained again for pictures that the figure would not show."""
        plan = self.plan
        if not (target in plan.figures and plan.figures[target].needs_pictures):
            return []
        path = folder.pictures(target in plan.as_released)
        if plan.config.retrain or path.exists() or not folder.was_purged():
            return [path]
        if target not in self._found_unshown:
            self._found_unshown[target] = unshown_runs(plan, target)
        return [] if folder.run.name in self._found_unshown[target] else [path]

    @cached_property
    def folders(self) -> dict[str, RunFolder]:
        return {name: RunFolder(self.plan, run) for name, run in self.plan.runs.items()}

    @cached_property
    def _targets_of(self) -> dict[str, tuple[str, ...]]:
        targets: dict[str, tuple[str, ...]] = defaultdict(tuple)
        for target, names in self.plan.selected.items():
            for name in names:
                targets[name] += (target,)
        return targets

    @cached_property
    def _scorings(self) -> dict[str, list[Scoring]]:
        return {target: self.plan.scorings(target) for target in self.plan.selected}

    @cached_property
    def _metrics(self) -> dict[str, list[str]]:
        return {target: self.plan.metrics_for(target) for target in self.plan.selected}

    @cached_property
    def _udr(self) -> dict[str, dict[str, Path]]:
        """For each target, the file of UDR of each run that it needs one of."""
        return {
            target: {
                run.name: udr_file(self.plan, seeds, scorings[0])
                for seeds in self.plan.compared_for(target)
                for run in seeds
            }
            for target, scorings in self._scorings.items()
        }

    @cached_property
    def prepared(self) -> set[tuple[str, str]]:
        return {pair for pair in self.plan.splits() if has_data(self.plan, *pair)}


def _has_only_scores(folder: RunFolder, scores: Path) -> bool:
    return scores.exists() and not (folder.codes.exists() or folder.has_model)

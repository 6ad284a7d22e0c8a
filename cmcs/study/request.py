"""What a request for some targets still needs. A rule asks only for files that are missing.

So a finished run is never in the workflow's graph, and neither file times nor the workflow
engine's own records can make it run again.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cmcs.errors import CmcsError
from cmcs.study.paths import RunFolder
from cmcs.study.plan import Plan


@dataclass(frozen=True)
class Request:
    plan: Plan
    targets: list[str]

    @classmethod
    def of(cls, plan: Plan, words: Iterable[str]) -> "Request":
        """The tables and figures that target names, or paths of their files, stand for."""
        groups = {"tables": [*plan.tables], "figures": [*plan.figures], "data": [], "check": []}
        groups |= {name: [name] for name in plan.selected}
        for word in words:
            if word in (plan.config.tables | plan.config.figures) and word not in plan.selected:
                raise CmcsError(
                    f"{word} is not part of the study '{plan.config.study}', which builds "
                    f"{', '.join(plan.selected)}. Add it to `targets`, with its data and methods."
                )
        stems = [Path(word).stem for word in words] or ["all"]
        names = [name for stem in stems for name in groups.get(stem, plan.selected)]
        return cls(plan, list(dict.fromkeys(names)))

    @cached_property
    def stages(self) -> dict[str, list[str]]:
        """For each run that the targets select, the stages that it lacks."""
        plan = self.plan
        drawn = [name for name, figure in plan.figures.items() if figure.needs_pictures]
        pictured = {run.name for run in plan.runs_of(*set(drawn) & set(self.targets))}
        return {
            run.name: RunFolder(plan, run).missing_stages(pictures=run.name in pictured)
            for run in plan.runs_of(*self.targets)
        }

    @property
    def trainings(self) -> list[str]:
        return [name for name, stages in self.stages.items() if "train" in stages]

    def awaited_files(self) -> list[Path]:
        """The products of the stages that are lacking. A partial request waits for none."""
        if self.plan.config.partial:
            return []
        paths = []
        for name, stages in self.stages.items():
            folder = self.folder(name)
            if "encode" in stages:
                paths.append(folder.own(folder.pictures))
            if "metrics" in stages:
                paths.append(folder.own(folder.scores))
        return paths

    def refuse_retraining(self) -> None:
        config = self.plan.config
        purged = [name for name in self.trainings if self.folder(name).was_purged()]
        if purged and not (config.retrain or config.partial):
            raise CmcsError(
                f"this would train {len(purged):,} finished run(s) again, as their weights have "
                f"been removed (the first is {purged[0]}). Add `--config retrain=true` to go "
                "ahead. The target `tables` needs no weights while the metric settings stay."
            )

    def folder(self, name: str) -> RunFolder:
        return RunFolder(self.plan, self.plan.runs[name])

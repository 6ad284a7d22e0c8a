"""What the rules may make again.

Snakemake reruns everything behind a file that it has to remake, so preparing purged data for one
new seed would train every finished run. We prevent this by hiding finished files from their rules.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from cmcs.results.paths import RunFolder
from cmcs.schedule.needs import Needs
from cmcs.study.plan import Run


@dataclass(frozen=True)
class Remaking:
    """What a request's flags may touch.

    forced: the stages that the user asks to redo.
    deleting: Snakemake will delete every output of a rule.
    imported: another workflow imports this one, so its flags decide what Snakemake reruns.
    """

    needs: Needs
    forced: frozenset[str]
    deleting: bool
    imported: bool

    @property
    def hides_data(self) -> bool:
        """Other studies share the data, so nothing may remake or delete what is there."""
        return self.imported or self._threatens_data

    def hidden_from(self, stage: str) -> list[str]:
        """The runs for which `train` or `encode` must not run."""
        may_run = self._may_train if stage == "train" else self._may_encode
        return [name for name, folder in self.needs.folders.items() if not may_run(folder)]

    def replaces_codes(self, run: Run) -> bool:
        folder = self.needs.folders[run.name]
        if not folder.has_model:
            return self._may_train(folder)
        return "encode" in self.forced or (self.imported and self._may_encode(folder))

    def notices(self) -> Iterator[str]:
        """Why a forced stage will leave some runs as they are, and what to do instead."""
        if not (self.forced or self.deleting):
            return
        plan, folders = self.needs.plan, self.needs.folders.values()
        if self._threatens_data:
            yield (
                f"The data in {plan.data_dir} stays, as other studies may share it. "
                "To have a file or folder there made again, delete it."
            )
        purged = [each for each in folders if each.was_purged() and not self._may_train(each)]
        remedy = f"To train a run again, delete its folder in {plan.folder / 'runs'}."
        finished = len(purged) + sum(folder.has_model for folder in folders)
        if finished and ("train" in self.forced or self.deleting):
            yield f"No flag discards a training, so {finished:,} finished run(s) stay. {remedy}"
        reused = sum(each.was_encoded() and not each.path.exists() for each in folders)
        if reused and self.forced & {"encode", "metrics"}:
            yield f"{reused:,} run(s) belong to a study under `reuse`. Force the stage there."
        if "encode" in self.forced and purged:
            yield f"{len(purged):,} run(s) cannot be encoded again without weights. {remedy}"
        without_codes = sum(not folder.codes.exists() for folder in purged)
        if "metrics" in self.forced and without_codes:
            yield f"{without_codes:,} run(s) cannot be scored again without codes. {remedy}"

    def _may_train(self, folder: RunFolder) -> bool:
        if folder.has_model:
            # The job stays in the graph, for those who inspect it, where nothing can set it off.
            is_at_risk = self.imported or self.deleting or "train" in self.forced
            return (folder.run.dataset, folder.run.split) in self.needs.prepared and not is_at_risk
        if not folder.was_purged():
            return True
        return self.needs.plan.config.retrain and "train" in self.needs.stages(folder.run)

    def _may_encode(self, folder: RunFolder) -> bool:
        if not folder.has_model:
            return self._may_train(folder)
        if "encode" in self.forced or ("metrics" in self.forced and not folder.codes.exists()):
            return True
        if (folder.run.dataset, folder.run.split) in self.needs.prepared and not self.imported:
            return True
        return "encode" in self.needs.stages(folder.run)

    @property
    def _threatens_data(self) -> bool:
        return self.deleting or bool(self.forced & {"download", "prepare", "split"})

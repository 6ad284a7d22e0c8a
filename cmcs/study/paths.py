"""The files of one run. What exists there, and nothing else, decides what has to be done."""

from dataclasses import dataclass
from pathlib import Path

from cmcs.study.plan import RESULTS, Plan, Run


def study_folder(study: str | Path) -> Path:
    """The results of a study, given its name or its folder."""
    path = Path(study).expanduser()
    return RESULTS / path if len(path.parts) == 1 and (RESULTS / path).is_dir() else path


@dataclass(frozen=True)
class RunFolder:
    """A product is read from a reused study that has it. Writing is always to the own folder."""

    plan: Plan
    run: Run

    @property
    def path(self) -> Path:
        return self.plan.folder / "runs" / self.run.name

    @property
    def settings(self) -> Path:
        return self._find("settings.json")

    @property
    def weights(self) -> Path:
        return self._find("weights.npz")

    @property
    def codes(self) -> Path:
        return self._find(f"codes-{self.plan.codes_hash}.npz")

    @property
    def pictures(self) -> Path:
        return self._find(f"pictures-{self.plan.codes_hash}.npz")

    @property
    def scores(self) -> Path:
        return self._find(f"scores-{self.plan.scores_hash}.json")

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.npz"

    @property
    def lock(self) -> Path:
        return self.path / ".lock"

    def log(self, stage: str) -> Path:
        return self.path / f"{stage}.log"

    def own(self, product: Path) -> Path:
        """Where this study writes a product, wherever it was found."""
        return self.path / product.name

    def products_of_the_weights(self) -> list[Path]:
        return [
            path for name in ("codes", "pictures", "scores") for path in self.path.glob(f"{name}-*")
        ]

    def missing_stages(self, pictures: bool = False) -> list[str]:
        """The stages that must run before the scores, and perhaps the pictures, are there."""
        score = not self.scores.exists()
        encode = (score and not self.codes.exists()) or (pictures and not self.pictures.exists())
        train = encode and not self.weights.exists()
        # On another device a training ends elsewhere, so new weights need new scores.
        return ["train"] * train + ["encode"] * encode + ["metrics"] * (score or train)

    def was_purged(self) -> bool:
        """Whether the run once finished, and its weights have been removed since."""
        if self.weights.exists() or self.checkpoint.exists():
            return False
        products = ("scores-*.json", "codes-*.npz")
        return any(any(home.glob(name)) for home in self._homes() for name in products)

    def _homes(self) -> list[Path]:
        reused = [study_folder(study) / "runs" / self.run.name for study in self.plan.config.reuse]
        return [self.path, *reused]

    def _find(self, name: str) -> Path:
        candidates = (home / name for home in self._homes())
        return next((path for path in candidates if path.exists()), self.path / name)

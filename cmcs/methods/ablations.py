"""Table 3's group settings and the label-regression control: CMCS-GT in another code space.

`as_argued` takes the step cyclically, in [0, 2π), as the paper's argument does. With a plain
residual that would sink CMCS too, so `matched` gives each space CMCS's own signed step.
"""

from typing import Any, Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor

from cmcs.methods import groups
from cmcs.methods.cmcs_gt import Equivariant


class LabelRegression(Equivariant):
    """CMCS-GT without the conformal map and the grid, to show what those two add."""

    title = "Label regression"

    def build_space(self, start: Tensor) -> groups.Line:
        return groups.Line(self.task.latent_dim, start)


class Ablation(Equivariant):
    class Settings(Equivariant.Settings):
        reading: Literal["as_argued", "matched"] = "as_argued"

        @classmethod
        def default_step(cls, given: dict[str, Any]) -> str:
            """The argument is about a factor that closes its cycle."""
            return "grid" if given.get("reading") == "matched" else "factor"

    headline = ("alpha", "reading")

    def step(self, label_steps: Tensor) -> Tensor:
        signed = super().step(label_steps)
        return signed if self.settings.reading == "matched" else signed.remainder(groups.TURN)


class AblationAdd(Ablation):
    """Vector addition. Matched, it is label regression."""

    title = "Vector addition"

    def build_space(self, start: Tensor) -> groups.Line:
        return groups.Line(self.task.latent_dim, start)


class AblationGL(Ablation):
    title = "GL(n)"
    static = False  # matrix_exp picks its series from the matrices' norms

    def build_space(self, start: Tensor) -> groups.Line:
        return groups.GeneralLinear(self.task.latent_dim, factors=len(start))

    def blocks(self) -> None:
        return None

    def sweep(self, code: Tensor, frames: int) -> Tensor:
        return code[:, None] + torch.linspace(-2, 2, frames, device=code.device)


class AblationSurjective(Ablation):
    class Settings(Ablation.Settings):
        period: PositiveFloat = 10

    title = "Surjective map"
    codes_are_angles = True

    def build_space(self, start: Tensor) -> groups.Line:
        settings = self.settings
        return groups.WoundCircle(
            self.task.latent_dim, start, settings.grid_points, settings.period
        )

    def residual(self, codes: Tensor, expected: Tensor) -> Tensor:
        difference = codes - expected
        return difference if self.settings.reading == "matched" else groups.wrap(difference)

    def readouts(self, images: Tensor) -> dict[str, Tensor]:
        z = self.encoder(images)
        return {"codes": self.space.code(z), "z": z}

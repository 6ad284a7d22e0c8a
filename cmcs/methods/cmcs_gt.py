"""CMCS with ground-truth labels (the paper's section 3), in a code space that can be exchanged."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, Self

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator
from torch import Tensor

from cmcs.data.samplers import Sampler, Singles
from cmcs.errors import CmcsError
from cmcs.methods import groups
from cmcs.methods.base import Batch, Method, Task

GridPoints = Annotated[int, Field(ge=2, le=1_000_000)]


class Equivariant(Method):
    """An auto-encoder whose codes are trained to move as the labels do."""

    class Settings(Method.Settings):
        alpha: NonNegativeFloat = 100
        gamma: NonNegativeFloat = 1
        lambda_de: NonNegativeFloat = 0
        spare: Literal["free", "pinned"] = "free"

    labels_seen = "all"
    headline: ClassVar[tuple[str, ...]] = ("alpha",)
    static = True
    unit_steps: Tensor

    def __init__(self, settings: Any, task: Task) -> None:
        super().__init__(settings, task)
        require_a_dimension_for_each_factor(task)
        sizes = torch.tensor(task.factor_sizes, dtype=torch.float32)
        self.register_buffer("unit_steps", self.label_step(sizes), persistent=False)
        self.space = self.build_space(start=-self.unit_steps * (sizes - 1) / 2)
        self.encoder = task.networks.encoder(task.latent_dim)
        self.decoder = task.networks.decoder(self.space.decoder_inputs)

    @abstractmethod
    def build_space(self, start: Tensor) -> groups.Line:
        """The code space, with its canonical point at `start`, which centres the labels on 0."""

    def label_step(self, sizes: Tensor) -> Tensor:
        """Δ: one label of a factor with F levels is 2π/F, so that the factor closes its cycle."""
        return groups.TURN / sizes

    def step(self, label_steps: Tensor) -> Tensor:
        return self.unit_steps * label_steps

    def residual(self, codes: Tensor, expected: Tensor) -> Tensor:
        return codes - expected

    def sampler(self) -> Sampler:
        return Singles(labels=True)

    def encode(self, images: Tensor) -> Tensor:
        return self.space.code(self.encoder(images))

    def decode(self, codes: Tensor) -> Tensor:
        return self._draw(self.space.quantise(codes))

    def act(self, codes: Tensor, label_steps: Tensor) -> Tensor:
        return self.space.act(codes, self.step(label_steps))

    def blocks(self) -> list[list[int]] | None:
        return [[factor] for factor in range(len(self.task.factor_sizes))]

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """L = R + α (L_grid + L_s) + γ L_c + λ L_de, for images (B, C, H, W) and ranks (B, K).

        Image i is paired with image i + B/2, so each is encoded once.
        """
        settings, space, labels = self.settings, self.space, batch.labels
        z = self.encoder(batch.images)
        codes, lifted = space.code(z), space.lift(z)
        rounded = space.quantise(codes)
        steps = self.step(partner(labels) - labels)
        owned = space.moved_dimensions
        compared = space.dimensions if settings.spare == "pinned" else owned

        relative = self.residual(partner(lifted), space.shift(lifted, steps))[:, :compared]
        absolute = self.residual(lifted, space.shift(space.origin, self.step(labels)))[:, :owned]
        terms = {
            "reconstruction": self.task.error(self._draw(rounded), batch.images).mean(),
            "symmetry": settings.alpha * relative.square().sum(1).mean(),  # equation 5
            "canonical": settings.gamma * absolute.abs().sum(1).mean(),  # equation 6
        }
        if isinstance(space, groups.Circle):
            terms["grid"] = settings.alpha * (codes - rounded.detach()).square().sum(1).mean()
        if settings.lambda_de:  # equation 28
            error = self.task.error(self._draw(space.act(rounded, steps)), partner(batch.images))
            terms["decoder_equivariance"] = settings.lambda_de * error.mean()
        return terms

    def sweep(self, code: Tensor, frames: int) -> Tensor:
        """Once round the circle from the image's own code, or a turn's length of line around it."""
        if not isinstance(self.space, groups.Circle):
            return code[:, None] + torch.linspace(-torch.pi, torch.pi, frames, device=code.device)
        return groups.once_round(code, frames)

    def _draw(self, codes: Tensor) -> Tensor:
        return self.decoder(self.space.decoder_input(codes))


class CmcsGT(Equivariant):
    class Settings(Equivariant.Settings):
        grid_points: GridPoints = 1000
        step: Literal["factor", "grid"] = "factor"
        points_per_label: PositiveInt = 1
        residual: Literal["lifted", "wrapped"] = "lifted"

        @model_validator(mode="before")
        @classmethod
        def _the_factor_step_has_no_points(cls, given: Any) -> Any:
            """So that `step: factor` alone undoes a grid step that a study inherits."""
            if isinstance(given, dict) and given.get("step") == "factor":
                return given | {"points_per_label": 1}
            return given

        @model_validator(mode="after")
        def _points_are_for_the_grid_step(self) -> Self:
            if self.points_per_label != 1 and self.step != "grid":
                raise ValueError("points_per_label sizes the grid step. Set `step: grid` too.")
            return self

    title = "CMCS-GT"
    codes_are_angles = True

    def build_space(self, start: Tensor) -> groups.Line:
        return groups.Circle(self.task.latent_dim, start, self.settings.grid_points)

    def label_step(self, sizes: Tensor) -> Tensor:
        settings = self.settings
        if settings.step == "grid":  # with one point a label, equation 4 to the letter
            spacing = groups.TURN / settings.grid_points
            return torch.full_like(sizes, settings.points_per_label * spacing)
        return super().label_step(sizes)

    def residual(self, codes: Tensor, expected: Tensor) -> Tensor:
        difference = codes - expected
        return groups.wrap(difference) if self.settings.residual == "wrapped" else difference

    def sweep(self, code: Tensor, frames: int) -> Tensor:
        """Grid steps fill only a short arc, so a factor goes from its first label to its last."""
        whole = super().sweep(code, frames)
        if self.settings.step == "factor":
            return whole
        arcs = self.step(code.new_tensor(self.task.factor_sizes) - 1)
        shares = torch.linspace(0, 1, frames, device=code.device)
        owned = self.space.origin[: len(arcs), None].detach() + arcs[:, None] * shares
        return torch.cat([groups.wrap(owned), whole[len(arcs) :]])


def require_a_dimension_for_each_factor(task: Task) -> None:
    if task.latent_dim < len(task.factor_sizes):
        raise CmcsError(
            f"each of the {len(task.factor_sizes)} factors needs a dimension of its own, "
            f"and latent_dim is {task.latent_dim}. Raise the data's latent_dim."
        )


def partner(batch: Tensor) -> Tensor:
    """Row i + B/2 in place of row i, cyclically."""
    return batch.roll(-(len(batch) // 2), dims=0)

"""CMCS+, our own method: CMCS-GT's code, learned another way. Each part has a setting."""

from typing import Annotated, Any, Literal

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn

from cmcs.data.samplers import Sampler, Singles
from cmcs.errors import CmcsError, unknown
from cmcs.methods import groups
from cmcs.methods.base import Batch, Method, Task
from cmcs.methods.cmcs_gt import partner, require_a_dimension_for_each_factor
from cmcs.networks.window import Axis, Window, WindowDecoder, WindowEncoder, WindowShare

SPRITE_POSITION = ("pos_x", "pos_y")


class CmcsPlus(Method):
    class Settings(Method.Settings):
        position: str = "auto"
        window: WindowShare = 0.5
        gamma: NonNegativeFloat = 100
        alpha: NonNegativeFloat = 0
        from_labels: Annotated[float, Field(ge=0, le=1)] = 0.5
        decoder_input: Literal["sin_cos", "angle"] = "sin_cos"
        spare: Literal["none", "free"] = "none"

    title = "CMCS+"
    labels_seen = "all"
    caveat = (
        "is told which factors are positions, if any, and then uses window networks with "
        "translation built in (unless position=none)"
    )
    codes_are_angles = True
    static = True
    unit_steps: Tensor
    periodic: Tensor

    def __init__(self, settings: Any, task: Task) -> None:
        super().__init__(settings, task)
        require_a_dimension_for_each_factor(task)
        sizes = torch.tensor(task.factor_sizes, dtype=torch.float32)
        self.register_buffer("unit_steps", groups.TURN / sizes, persistent=False)
        self.dimensions = len(sizes) if settings.spare == "none" else task.latent_dim
        axes = position_axes(settings.position, task)
        self.encoder, self.decoder = self._networks(axes)
        periodic = torch.full([self.dimensions], settings.decoder_input == "sin_cos")
        periodic[[axis.dimension for axis in axes]] = False
        self.register_buffer("periodic", periodic, persistent=False)

    def _networks(self, axes: list[Axis]) -> tuple[nn.Module, nn.Module]:
        networks, dimensions = self.task.networks, self.dimensions
        on_circle = self.settings.decoder_input == "sin_cos"
        embedding, copies = (groups.SinCos(), 2) if on_circle else (nn.Identity(), 1)
        if not axes:
            encoder = networks.encoder(dimensions)
            return encoder, nn.Sequential(embedding, networks.decoder(copies * dimensions))
        window = Window(networks, self.settings.window, axes, dimensions)
        encoder = WindowEncoder(window, dimensions)
        return encoder, WindowDecoder(window, embedding, copies * (dimensions - 2))

    def sampler(self) -> Sampler:
        return Singles(labels=True)

    def encode(self, images: Tensor) -> Tensor:
        """Only what the decoder reads on the circle is wrapped: a position would change sides."""
        angles = self.encoder(images)
        return torch.where(self.periodic, groups.wrap(angles), angles)

    def decode(self, codes: Tensor) -> Tensor:
        return self.decoder(codes)

    def act(self, codes: Tensor, label_steps: Tensor) -> Tensor:
        return groups.wrap(codes + groups.padded(self.unit_steps * label_steps, self.dimensions))

    def blocks(self) -> list[list[int]]:
        return [[factor] for factor in range(len(self.unit_steps))]

    def sweep(self, code: Tensor, frames: int) -> Tensor:
        return groups.once_round(code, frames)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """L = R + γ L_c + α L_s, on angles that are not yet wrapped."""
        settings, angles = self.settings, self.encoder(batch.images)
        # Level l lies at Δ (l + 1/2) − π, which centres each factor on zero.
        labelled = self.unit_steps * (batch.labels + 0.5) - torch.pi
        residual = angles[:, : len(self.unit_steps)] - labelled
        own = len(angles) - int(settings.from_labels * len(angles))
        corrected = angles - groups.padded(residual, self.dimensions)
        drawn = torch.cat([angles[:own], corrected[own:]])
        terms = {
            "reconstruction": self.task.error(self.decoder(drawn), batch.images).mean(),
            "canonical": settings.gamma * residual.abs().sum(1).mean(),
        }
        if settings.alpha:
            relative = partner(residual) - residual
            terms["symmetry"] = settings.alpha * relative.square().sum(1).mean()
        return terms


def position_axes(setting: str, task: Task) -> list[Axis]:
    """The factors that move the object along x and y; none for the recipe's own networks."""
    names = task.factor_names
    if setting == "auto":
        is_sprite = task.networks.sparse_images and set(SPRITE_POSITION) < set(names)
        return [Axis(names.index(name)) for name in SPRITE_POSITION if is_sprite]
    if setting == "none":
        return []
    words = [word.strip() for word in setting.split(",")]
    signs = {word.removeprefix("-"): -1 if word.startswith("-") else 1 for word in words}
    if not len(words) == len(signs) == 2:
        raise CmcsError(
            f"position is '{setting}'. Write auto, none, or the horizontal and the vertical "
            "factor as one text, such as 'pos_x, pos_y'."
        )
    if strangers := [name for name in signs if name not in names]:
        raise CmcsError(f"position: {unknown('factor', strangers[0], names)}")
    return [Axis(names.index(name), sign) for name, sign in signs.items()]

"""VAE-MAGA: the losses of MAGANet (Hwang et al., 2023) on a convolutional auto-encoder."""

import math
from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from cmcs.methods.base import Batch, Method, Task
from cmcs.methods.settings import Unstated
from cmcs.methods.vae import VAE, GaussianEncoder, Posterior


class ScaledEncoder(GaussianEncoder):
    def __init__(self, task: Task, scale: float) -> None:
        super().__init__(task)
        self.scale = scale

    def forward(self, images: Tensor) -> Posterior:
        mean, log_variance = super().forward(images)
        return Posterior(mean * self.scale, log_variance + 2 * math.log(self.scale))


class VaeMaga(VAE):
    class Settings(Method.Settings):
        beta: NonNegativeFloat = 1
        lambda_shift: Annotated[NonNegativeFloat | None, Unstated(None)] = 300  # None is β
        code_scale: Annotated[PositiveFloat | None, Unstated(1)] = None  # None is β/λ

    title = "VAE-MAGA"
    headline = ("beta",)
    static = True

    @property
    def shift_weight(self) -> float:
        settings = self.settings
        return settings.beta if settings.lambda_shift is None else settings.lambda_shift

    @property
    def code_scale(self) -> float:
        """The shift term wants noise of about β/λ. Networks that start at 1 collapse on the way."""
        if self.settings.code_scale is not None:
            return self.settings.code_scale
        beta = max(self.settings.beta, 1)
        return beta / max(self.shift_weight, beta)

    def build_networks(self) -> tuple[nn.Module, nn.Module]:
        task = self.task
        return ScaledEncoder(task, self.code_scale), task.networks.decoder(task.latent_dim)

    def decode(self, codes: Tensor) -> Tensor:
        return self.decoder(codes / self.code_scale)

    def sweep(self, code: Tensor, frames: int) -> Tensor:
        """The codes are far narrower than the prior, so the code's own size sets the reach."""
        reach = code.square().mean().sqrt()
        return code[:, None] + reach * torch.linspace(-1, 1, frames, device=code.device)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """L = R + β KL + λ ‖E(x, D(g, x)) − g‖₁: shift an image by g, then recover g from it.

        E(x, x′) = z(x′) − z(x) and D(g, x) = dec(z(x) + g). So the pivot x cancels in
        D(E(x, x′), x), and MAGANet's reconstruction term is the plain one.
        """
        posterior = self.encoder(batch.images)
        z = posterior.sample()
        shifts = z.index_select(0, torch.rand(len(z), device=z.device).argsort())
        recovered = self.encoder(self.decode(z + shifts).sigmoid()).sample() - z
        return {
            "reconstruction": self.reconstruction(z, batch.images),
            "kl": self.settings.beta * posterior.kl(),
            "shift": self.shift_weight * (recovered - shifts).abs().sum(1).mean(),
        }

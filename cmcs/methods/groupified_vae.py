"""Groupified-VAE (Yang et al., 2022): unit steps of the code are trained to form a cyclic group."""

from typing import Any

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from cmcs.methods.base import Batch, Method, Task
from cmcs.methods.groups import TURN, sin_cos
from cmcs.methods.vae import VAE, GaussianEncoder


class GroupifiedVAE(VAE):
    class Settings(Method.Settings):
        beta: NonNegativeFloat = 10
        lambda_group: NonNegativeFloat = 1
        period: PositiveFloat = 15
        warm_up: NonNegativeInt = 2000
        active_every: PositiveInt = 200
        active_kl: NonNegativeFloat = 0.94

    title = "Groupified-VAE"
    headline = ("beta",)
    static = False  # its shapes follow the number of active dimensions
    active: Tensor

    def __init__(self, settings: Any, task: Task) -> None:
        super().__init__(settings, task)
        self.register_buffer("active", torch.zeros(task.latent_dim, dtype=torch.bool))

    def build_networks(self) -> tuple[nn.Module, nn.Module]:
        return GaussianEncoder(self.task), self.task.networks.decoder(2 * self.task.latent_dim)

    def on_circle(self, z: Tensor) -> Tensor:
        """φ: (..., n) → (..., 2n), where adding 1 is one step of a cycle of `period` steps."""
        theta = z * (TURN / self.settings.period)
        return sin_cos(theta)

    def decode(self, codes: Tensor) -> Tensor:
        return self.decoder(self.on_circle(codes))

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """L = R + β KL + λ (L_abel + L_order). The last two wait for two active dimensions."""
        settings = self.settings
        posterior = self.encoder(batch.images)
        since_warm_up = batch.step - settings.warm_up
        if since_warm_up >= 0 and since_warm_up % settings.active_every == 0:
            self.active.copy_(posterior.kl_by_dimension().mean(0) > settings.active_kl)
        abel, order = self.group_losses(posterior.mean)
        return {
            "reconstruction": self.reconstruction(posterior.sample(), batch.images),
            "kl": settings.beta * posterior.kl(),
            "abel": settings.lambda_group * abel,
            "order": settings.lambda_group * order,
        }

    def group_losses(self, mean: Tensor) -> tuple[Tensor, Tensor]:
        """Step each code (B, n) both ways along each active dimension, decode it and encode it.

        Distances on the circle are unchanged by a shift of both sides. So every term compares
        these round trips, with their step taken back, to the start or to one another.
        """
        active = self.active.nonzero()[:, 0]
        count = len(active)
        if count < 2:
            return mean.new_zeros(()), mean.new_zeros(())
        units = torch.eye(mean.shape[1], device=mean.device)[active]
        steps = torch.cat([units, -units])[:, None]
        moved = self.encode(self.decode((mean + steps).flatten(0, 1)).sigmoid())
        returned = self.on_circle((moved.unflatten(0, (2 * count, -1)) - steps)[..., active])
        round_trips = (returned - self.on_circle(mean[:, active])).square().mean((1, 2))
        forward = returned[:count]
        commuting = (forward[:, None] - forward).square().mean((2, 3)).sum() / 2
        return commuting + (count - 1) * round_trips[:count].sum(), 2 * round_trips.sum()

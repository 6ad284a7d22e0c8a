"""Factor-VAE (Kim and Mnih, 2018): a discriminator estimates the total correlation."""

from itertools import pairwise
from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.nn import functional as F

from cmcs.methods.base import Batch, Method, ParameterGroup, Task
from cmcs.methods.vae import VAE
from cmcs.networks import linear


class Discriminator(nn.Module):
    """Codes (B, n) → the log-odds (B,) that each is the encoder's and not a shuffled one."""

    def __init__(self, inputs: int, width: int, depth: int) -> None:
        super().__init__()
        sizes = [inputs, *[width] * depth, 2]
        self.layers = nn.ModuleList(linear(*pair) for pair in pairwise(sizes))

    def forward(self, codes: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            codes = F.leaky_relu(layer(codes), 0.2)
        joint, shuffled = last(codes).unbind(1)
        return joint - shuffled


class FactorVAE(VAE):
    class Settings(Method.Settings):
        gamma: NonNegativeFloat = 10
        discriminator_width: Annotated[int, Field(ge=1, le=4096)] = 1000
        discriminator_depth: Annotated[int, Field(ge=1, le=16)] = 6
        discriminator_lr: PositiveFloat = 1e-4

    title = "Factor-VAE"
    headline = ("gamma",)
    static = True

    def __init__(self, settings: Any, task: Task) -> None:
        super().__init__(settings, task)
        self.discriminator = Discriminator(
            task.latent_dim, settings.discriminator_width, settings.discriminator_depth
        )

    def parameter_groups(self) -> list[ParameterGroup]:
        rate, adversary = self.settings.discriminator_lr, list(self.discriminator.parameters())
        return [
            ParameterGroup([*self.encoder.parameters(), *self.decoder.parameters()]),
            ParameterGroup(adversary, lr=rate, betas=(0.5, 0.9), clip=False, weight_decay=0),
        ]

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """L = R + KL + γ TC trains the auto-encoder, and the cross-entropy the discriminator.

        Each player sees the other detached, so that one backward pass serves both.
        """
        posterior = self.encoder(batch.images)
        z = posterior.sample()
        frozen = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
        total_correlation = torch.func.functional_call(self.discriminator, frozen, (z,)).mean()
        joint, shuffled = self.discriminator(torch.cat([z, shuffle_columns(z)]).detach()).chunk(2)
        return {
            "reconstruction": self.reconstruction(z, batch.images),
            "kl": posterior.kl(),
            "total_correlation": self.settings.gamma * total_correlation,
            "discriminator": 0.5 * (F.softplus(-joint) + F.softplus(shuffled)).mean(),
        }


def shuffle_columns(codes: Tensor) -> Tensor:
    """Reorder each dimension of (B, n) by a random permutation of its own."""
    return codes.gather(0, torch.rand_like(codes).argsort(0))

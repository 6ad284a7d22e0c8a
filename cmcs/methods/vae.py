"""The Gaussian auto-encoder that the baselines build on, and β-VAE (Higgins et al., 2017)."""

from typing import Any, NamedTuple

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from cmcs.methods.base import Batch, Method, Task
from cmcs.networks import linear


class Posterior(NamedTuple):
    """A diagonal Gaussian for each image, (B, n)."""

    mean: Tensor
    log_variance: Tensor

    @property
    def sd(self) -> Tensor:
        return (0.5 * self.log_variance).exp()

    def sample(self) -> Tensor:
        return self.mean + self.sd * torch.randn_like(self.mean)

    def kl_by_dimension(self) -> Tensor:
        """The divergence from the unit Gaussian, (B, n)."""
        return 0.5 * (self.mean.square() + self.log_variance.exp() - self.log_variance - 1)

    def kl(self) -> Tensor:
        """The divergence summed over dimensions and averaged over the batch."""
        return self.kl_by_dimension().sum(-1).mean()


class GaussianEncoder(nn.Module):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self.trunk = task.networks.trunk()
        self.mean = linear(task.networks.width, task.latent_dim)
        self.log_variance = linear(task.networks.width, task.latent_dim)

    def forward(self, images: Tensor) -> Posterior:
        features = self.trunk(images)
        return Posterior(self.mean(features), self.log_variance(features))


class VAE(Method):
    """A method whose `encoder` returns a `Posterior`. Its code is the posterior's mean."""

    def __init__(self, settings: Any, task: Task) -> None:
        super().__init__(settings, task)
        self.encoder, self.decoder = self.build_networks()

    def build_networks(self) -> tuple[nn.Module, nn.Module]:
        return GaussianEncoder(self.task), self.task.networks.decoder(self.task.latent_dim)

    def encode(self, images: Tensor) -> Tensor:
        return self.encoder(images).mean

    def decode(self, codes: Tensor) -> Tensor:
        return self.decoder(codes)

    def reconstruction(self, codes: Tensor, images: Tensor) -> Tensor:
        """The error of decoding `codes` against `images`, averaged over the batch."""
        return self.task.error(self.decode(codes), images).mean()

    def readouts(self, images: Tensor) -> dict[str, Tensor]:
        posterior = self.encoder(images)
        return {"codes": posterior.mean, "code_sd": posterior.sd}


class BetaVAE(VAE):
    class Settings(Method.Settings):
        beta: NonNegativeFloat = 1

    title = "β-VAE"
    headline = ("beta",)
    static = True

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """L = R + β KL."""
        posterior = self.encoder(batch.images)
        return {
            "reconstruction": self.reconstruction(posterior.sample(), batch.images),
            "kl": self.settings.beta * posterior.kl(),
        }

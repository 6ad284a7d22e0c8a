"""Ada-GVAE (Locatello et al., 2020): two images share the dimensions on which they look alike."""

import math
from typing import Any, Literal

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from cmcs.data.neighbours import Pairs
from cmcs.data.samplers import Sampler
from cmcs.errors import CmcsError
from cmcs.methods.base import Batch, Method, Task
from cmcs.methods.vae import VAE, Posterior


class AdaGVAE(VAE):
    class Settings(Method.Settings):
        beta: NonNegativeFloat = 1
        changed_factors: Literal["random"] | PositiveInt = "random"

    title = "Ada-GVAE"
    labels_seen = "none, but its pairs share factors"
    headline = ("beta",)
    static = True

    def __init__(self, settings: Any, task: Task) -> None:
        super().__init__(settings, task)
        varying = sum(size > 1 for size in task.factor_sizes)
        if settings.changed_factors != "random" and settings.changed_factors > varying:
            raise CmcsError(
                f"changed_factors is {settings.changed_factors}, and only {varying} of the data's "
                "factors vary. Lower it, or set it to random."
            )

    def sampler(self) -> Sampler:
        changed = self.settings.changed_factors
        return Pairs(None if changed == "random" else changed)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """β-VAE's loss on pairs (2, B, C, H, W), once their shared dimensions are averaged."""
        images = batch.images.flatten(0, 1)
        pair = Posterior(*(part.unflatten(0, (2, -1)) for part in self.encoder(images)))
        posterior = average(pair, shared_dimensions(pair))
        return {
            "reconstruction": self.reconstruction(posterior.sample().flatten(0, 1), images),
            "kl": self.settings.beta * posterior.kl(),
        }


@torch.no_grad()
def shared_dimensions(pair: Posterior) -> Tensor:
    """Where posteriors (2, B, n) diverge by less than the pair's mid-range divergence, (B, n)."""
    mean, log_variance = pair
    log_ratio = log_variance[0] - log_variance[1]
    distance = (mean[0] - mean[1]).square() * (-log_variance[1]).exp()
    divergence = 0.5 * (log_ratio.expm1() - log_ratio + distance)
    least, most = divergence.aminmax(dim=1, keepdim=True)
    return divergence < 0.5 * (least + most)


def average(pair: Posterior, shared: Tensor) -> Posterior:
    """Give both posteriors their mean mean and their mean variance on the shared dimensions."""
    return Posterior(
        torch.where(shared, pair.mean.mean(0), pair.mean),
        torch.where(shared, pair.log_variance.logsumexp(0) - math.log(2), pair.log_variance),
    )

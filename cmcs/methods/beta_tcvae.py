"""β-TCVAE (Chen et al., 2018): a VAE that weighs the total correlation of its codes by β."""

import math
from typing import Literal

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from cmcs.methods.base import Batch, Method
from cmcs.methods.vae import VAE, Posterior


class BetaTCVAE(VAE):
    class Settings(Method.Settings):
        beta: NonNegativeFloat = 2
        estimator: Literal["weighted", "stratified"] = "weighted"

    title = "β-TCVAE"
    headline = ("beta",)
    static = True

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """L = R + KL + (β − 1) TC: the source's three terms, two of them in closed form."""
        posterior = self.encoder(batch.images)
        z = posterior.sample()
        joint, marginals = aggregate_log_densities(z, posterior, self.mixture_weights(z))
        return {
            "reconstruction": self.reconstruction(z, batch.images),
            "kl": posterior.kl(),
            "total_correlation": (self.settings.beta - 1) * (joint - marginals).mean(),
        }

    def mixture_weights(self, z: Tensor) -> Tensor:
        """The weight of image j's posterior in the density at sample i, (B, B). Rows sum to 1."""
        size = len(z)
        if self.settings.estimator == "weighted":
            # The source's 1/(S·B) has the same gradient, and adds (n − 1) log S to the logged term.
            return z.new_full((size, size), 1 / size)
        rows, others = max(self.task.train_rows, size), size - 1
        own = torch.eye(size, dtype=torch.bool, device=z.device)
        weights = z.new_full((size, size), 1 / others).masked_fill(own, 1 / rows)
        return weights.masked_fill(own.roll(1, dims=1), (rows - others) / (rows * others))


def aggregate_log_densities(
    z: Tensor, posterior: Posterior, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """log q(z) and log Π_d q(z_d) at each sample (B, n), for q a mixture of the posteriors."""
    distances = (z[:, None] - posterior.mean).square() * (-posterior.log_variance).exp()
    log_densities = -0.5 * (math.log(2 * math.pi) + posterior.log_variance + distances)  # (i, j, d)
    log_weights = weights.log()
    joint = (log_densities.sum(2) + log_weights).logsumexp(1)
    marginals = (log_densities + log_weights[..., None]).logsumexp(1).sum(1)
    return joint, marginals

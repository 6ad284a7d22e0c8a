"""A VAE whose posterior means are trained to be uncorrelated, with unit variance."""

import torch
from pydantic import NonNegativeFloat

from cmcs.methods import VAE, Batch, Method


class MyMethod(VAE):
    # Checked when the configuration is read: `weight: -1` or `wieght: 1` stops the study there.
    class Settings(Method.Settings):
        weight: NonNegativeFloat = 1

    title = "Whitened VAE"
    headline = ("weight",)

    def loss(self, batch: Batch) -> dict[str, torch.Tensor]:
        """L = R + KL + weight · ‖Cov(μ) − I‖², for images (B, C, H, W)."""
        posterior = self.encoder(batch.images)
        centred = posterior.mean - posterior.mean.mean(0)
        covariance = centred.T @ centred / len(centred)
        identity = torch.eye(len(covariance), device=covariance.device)
        return {
            "reconstruction": self.reconstruction(posterior.sample(), batch.images),
            "kl": posterior.kl(),
            "whitening": self.settings.weight * (covariance - identity).square().sum(),
        }

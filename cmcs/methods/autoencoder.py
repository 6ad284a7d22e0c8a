"""A plain auto-encoder: the control for what a method's other terms cost in reconstruction."""

from typing import Any

from torch import Tensor

from cmcs.methods.base import Batch, Method, Task


class Autoencoder(Method):
    title = "Auto-encoder"
    static = True

    def __init__(self, settings: Any, task: Task) -> None:
        super().__init__(settings, task)
        self.encoder = task.networks.encoder(task.latent_dim)
        self.decoder = task.networks.decoder(task.latent_dim)

    def encode(self, images: Tensor) -> Tensor:
        return self.encoder(images)

    def decode(self, codes: Tensor) -> Tensor:
        return self.decoder(codes)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """L = R."""
        logits = self.decode(self.encode(batch.images))
        return {"reconstruction": self.task.error(logits, batch.images).mean()}

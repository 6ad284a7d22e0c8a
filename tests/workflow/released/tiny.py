from torch import nn

from cmcs.methods import Method
from cmcs.methods.vae import Posterior


class Tiny(Method):
    def __init__(self, settings, task):
        super().__init__(settings, task)
        self.encoder = nn.Linear(256, 2 * task.latent_dim)
        self.decoder = nn.Linear(task.latent_dim, 256)

    def posterior(self, images):
        return Posterior(*self.encoder(images.flatten(1)).chunk(2, dim=1))

    def encode(self, images):
        return self.posterior(images).mean

    def decode(self, codes):
        return self.decoder(codes).reshape(-1, 1, 16, 16)

    def loss(self, batch):
        posterior = self.posterior(batch.images)
        error = self.task.error(self.decode(posterior.sample()), batch.images)
        return {"reconstruction": error.mean(), "kl": posterior.kl()}

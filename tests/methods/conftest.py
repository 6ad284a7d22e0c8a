import numpy as np
import pytest
import torch
from scipy.special import expit

from cmcs.data.samplers import Pool
from cmcs.methods import BUILT_IN, Batch, Task
from cmcs.networks import Architecture
from cmcs.settings import validate


@pytest.fixture
def build():
    """A method on 16×16 images, in double precision.

    Fresh networks give every image nearly the same code, which would hide a wrong formula, so
    their weights are enlarged.
    """

    def make(method, sizes=(3, 4, 5), latent_dim=4, loss="mse", names=(), **settings):
        method = BUILT_IN.get(method, method)
        torch.manual_seed(0)
        networks = Architecture("small", (16, 16, 1), sparse_images=loss == "bce")
        task = Task(networks, latent_dim, sizes, 60, loss, names)
        model = method(validate(method.Settings, settings), task).double()
        with torch.no_grad():
            for name, parameter in model.named_parameters():
                if name.endswith("weight"):
                    parameter *= 1.6
        return model

    return make


@pytest.fixture
def batch_for():
    """A batch from the method's own sampler, over a full grid of noise images."""

    def draw(model, size=6, step=0):
        sizes, rng = model.task.factor_sizes, np.random.default_rng(0)
        ranks = np.indices(sizes).reshape(len(sizes), -1).T
        images = rng.random((len(ranks), 1, 16, 16))
        positions, labels = model.sampler().over(Pool(ranks, sizes, seed=0))(rng, size)
        return Batch(torch.from_numpy(images[positions.T]), torch.from_numpy(labels), step)

    return draw


@pytest.fixture
def run():
    """A network, or any function of tensors, on numpy arrays."""

    def call(function, *arrays):
        with torch.no_grad():
            result = function(*(torch.as_tensor(array) for array in arrays))
        return [part.numpy() for part in result] if isinstance(result, tuple) else result.numpy()

    return call


@pytest.fixture
def error(run):
    """The squared error of what a model's decoder draws from `inputs`, averaged over images."""

    def measure(model, inputs, images):
        difference = expit(run(model.decoder, inputs)) - np.asarray(images)
        return (difference**2).sum() / len(inputs)

    return measure


@pytest.fixture
def kl():
    """The divergence from the unit Gaussian by torch.distributions, averaged over images."""

    def measure(mean, log_variance):
        normal = torch.distributions.Normal
        posterior = normal(torch.tensor(mean), torch.tensor(np.exp(log_variance / 2)))
        return torch.distributions.kl_divergence(posterior, normal(0, 1)).sum().item() / len(mean)

    return measure


@pytest.fixture
def noise(monkeypatch):
    """Every draw of posterior noise, in order, so that a test can repeat the sampling."""
    draws, randn_like = [], torch.randn_like

    def recorded(like):
        draws.append(randn_like(like).numpy())
        return torch.from_numpy(draws[-1])

    monkeypatch.setattr(torch, "randn_like", recorded)
    return draws


@pytest.fixture
def terms():
    def evaluate(model, batch):
        return {name: term.item() for name, term in model.loss(batch).items()}

    return evaluate

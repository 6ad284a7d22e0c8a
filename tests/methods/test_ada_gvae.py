import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence

from cmcs import CmcsError
from cmcs.methods import Batch
from cmcs.methods.ada_gvae import shared_dimensions
from cmcs.methods.vae import Posterior


def divergences(mean, log_variance):
    first, second = map(Normal, torch.as_tensor(mean), (torch.as_tensor(log_variance) / 2).exp())
    return kl_divergence(first, second).numpy()


def test_loss(build, batch_for, run, error, kl, noise, terms):
    model = build("ada_gvae", beta=2)
    batch = batch_for(model)
    found, images = terms(model, batch), batch.images.flatten(0, 1)
    mean, log_variance = (part.reshape(2, 6, 4) for part in run(model.encoder, images))
    delta, variance = divergences(mean, log_variance), np.exp(log_variance)
    for i, d in np.ndindex(6, 4):
        if delta[i, d] < (delta[i].max() + delta[i].min()) / 2:
            mean[:, i, d], variance[:, i, d] = mean[:, i, d].mean(), variance[:, i, d].mean()
    z = mean + np.sqrt(variance) * noise[0]
    expected = {
        "reconstruction": error(model, z.reshape(12, 4), images),
        "kl": 2 * kl(mean.reshape(12, 4), np.log(variance).reshape(12, 4)),
    }
    assert noise[0].shape == (2, 6, 4)
    assert found == pytest.approx(expected)


def test_the_threshold_is_each_pairs_own_and_its_largest_divergence_is_never_shared():
    torch.manual_seed(0)
    pair = Posterior(*torch.randn(2, 2, 200, 5, dtype=torch.float64))
    shared, delta = shared_dimensions(pair).numpy(), divergences(*pair)
    assert not shared[np.arange(200), delta.argmax(1)].any()
    assert (shared == ((delta.min(1) + delta.max(1)) / 2 > delta.T).T).all()


def test_identical_images_give_the_beta_vae_loss(build, batch_for, terms):
    plain = build("beta_vae", beta=2)
    images = batch_for(plain).images
    expected = terms(build("beta_vae", beta=2), Batch(torch.cat([images, images]), None))
    found = terms(build("ada_gvae", beta=2), Batch(torch.stack([images, images]), None))
    assert found == pytest.approx(expected)


def test_it_cannot_change_more_factors_than_vary(build):
    with pytest.raises(CmcsError, match="changed_factors is 3, and only 2"):
        build("ada_gvae", sizes=(3, 1, 4), changed_factors=3)

"""β-VAE, and the two methods that penalise total correlation."""

import numpy as np
import pytest
import torch
from scipy.special import expit, log_softmax
from scipy.stats import norm

from cmcs.methods.beta_tcvae import aggregate_log_densities
from cmcs.methods.factor_vae import shuffle_columns
from cmcs.methods.vae import Posterior


@pytest.mark.parametrize("loss", ["mse", "bce"])
def test_beta_vae_loss(build, batch_for, run, kl, noise, terms, loss):
    model = build("beta_vae", beta=4, loss=loss)
    batch = batch_for(model)
    found, x = terms(model, batch), batch.images.numpy()
    mean, log_variance = run(model.encoder, x)
    p = expit(run(model.decoder, mean + np.exp(log_variance / 2) * noise[0]))
    pixels = (p - x) ** 2 if loss == "mse" else -x * np.log(p) - (1 - x) * np.log(1 - p)
    expected = {"reconstruction": pixels.sum() / 6, "kl": 4 * kl(mean, log_variance)}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("estimator", ["weighted", "stratified"])
def test_beta_tcvae_loss(build, batch_for, run, error, kl, noise, terms, estimator):
    model = build("beta_tcvae", beta=4, estimator=estimator)
    batch = batch_for(model)
    found = terms(model, batch)
    mean, log_variance = run(model.encoder, batch.images)
    sd = np.exp(log_variance / 2)
    z = mean + sd * noise[0]
    total = 0
    for i in range(6):
        weights = np.full(6, 1 / 6 if estimator == "weighted" else 1 / 5)
        if estimator == "stratified":
            weights[i], weights[(i + 1) % 6] = 1 / 60, 55 / (60 * 5)
        densities = norm.pdf(z[i], mean, sd)
        total += np.log(weights @ densities.prod(1) / (weights @ densities).prod())
    expected = {
        "reconstruction": error(model, z, batch.images),
        "kl": kl(mean, log_variance),
        "total_correlation": 3 * total / 6,
    }
    assert found == pytest.approx(expected)


def test_the_three_terms_add_up_to_the_divergence_for_any_weights():
    torch.manual_seed(0)
    posterior = Posterior(*torch.randn(2, 5, 3, dtype=torch.float64))
    z, weights = posterior.sample(), torch.rand(5, 5, dtype=torch.float64)
    joint, marginals = aggregate_log_densities(z, posterior, weights)
    densities = norm.pdf(z[:, None], posterior.mean, posterior.sd)
    own, prior = norm.logpdf(z, posterior.mean, posterior.sd).sum(1), norm.logpdf(z).sum(1)
    information = own - np.log(np.einsum("ij,ij->i", weights, densities.prod(2)))
    by_dimension = np.log(np.einsum("ij,ijd->id", weights, densities)).sum(1) - prior
    assert information + (joint - marginals).numpy() + by_dimension == pytest.approx(own - prior)


@pytest.mark.parametrize("estimator", ["weighted", "stratified"])
def test_one_dimension_has_no_total_correlation(build, batch_for, terms, estimator):
    model = build("beta_tcvae", latent_dim=1, beta=4, estimator=estimator)
    assert terms(model, batch_for(model))["total_correlation"] == pytest.approx(0)


@pytest.mark.parametrize("estimator", ["weighted", "stratified"])
@pytest.mark.parametrize("size", [2, 6, 70])  # the last is more than the training rows
def test_equal_posteriors_have_no_total_correlation(build, batch_for, terms, estimator, size):
    model = build("beta_tcvae", beta=4, estimator=estimator)
    batch = batch_for(model, size)
    batch.images[:] = batch.images[0].clone()
    assert terms(model, batch)["total_correlation"] == pytest.approx(0)


def test_factor_vae_loss(build, batch_for, run, error, kl, noise, terms):
    model = build("factor_vae", gamma=5, discriminator_width=16, discriminator_depth=2)
    batch, shown = batch_for(model), []
    model.discriminator.register_forward_pre_hook(lambda _, inputs: shown.append(inputs[0]))
    found = terms(model, batch)
    mean, log_variance = run(model.encoder, batch.images)
    z, shuffled = mean + np.exp(log_variance / 2) * noise[0], shown[-1][6:].numpy()
    assert np.sort(shuffled, axis=0) == pytest.approx(np.sort(z, axis=0))
    assert shuffled != pytest.approx(z)

    def log_probabilities(values):
        *hidden, last = model.discriminator.layers
        for layer in hidden:
            values = run(layer, values)
            values = np.maximum(values, 0.2 * values)
        return log_softmax(run(last, values), axis=1)

    real, fake = log_probabilities(z), log_probabilities(shuffled)
    expected = {
        "reconstruction": error(model, z, batch.images),
        "kl": kl(mean, log_variance),
        "total_correlation": 5 * (real[:, 0] - real[:, 1]).mean(),
        "discriminator": -(real[:, 0].mean() + fake[:, 1].mean()) / 2,
    }
    assert found == pytest.approx(expected)


def test_shuffling_keeps_each_column_and_breaks_up_the_rows():
    torch.manual_seed(0)
    codes = torch.arange(500.0)[:, None].expand(-1, 3)
    shuffled = shuffle_columns(codes)
    assert shuffled.sort(0).values.equal(codes)
    assert np.corrcoef(shuffled.T) == pytest.approx(np.eye(3), abs=0.15)


def test_the_discriminator_has_the_sources_size_and_its_own_optimiser(build):
    model = build("factor_vae")
    _, adversary = model.parameter_groups()
    assert [layer.out_features for layer in model.discriminator.layers] == [1000] * 6 + [2]
    assert set(adversary.parameters) == set(model.discriminator.parameters())
    assert (adversary.lr, adversary.betas) == (1e-4, (0.5, 0.9))

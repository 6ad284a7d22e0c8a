"""CLG-VAE, VAE-MAGA, Groupified-VAE and the Homomorphism autoencoder."""

from itertools import combinations, permutations

import numpy as np
import pytest
import torch
from scipy.linalg import block_diag, expm
from scipy.special import expit


@pytest.mark.parametrize("skip_probability", [0, 0.999999])
def test_clg_loss(build, batch_for, run, error, kl, noise, terms, skip_probability):
    weights = {"lambda_rec": 0.7, "lambda_hessian": 40, "lambda_commute": 20}
    model = build("clg_vae", matrix_size=3, **weights, skip_probability=skip_probability)
    a = np.random.default_rng(0).normal(0, 0.3, (4, 3, 3))
    model.generators.data = torch.tensor(a)
    batch = batch_for(model)
    found = terms(model, batch)
    h = run(model.encoder.features, batch.images)
    mean, log_variance = run(model.encoder, batch.images)
    z = mean + np.exp(log_variance / 2) * noise[0]
    g = expm(np.tensordot(z, a, 1)).reshape(6, 9)
    expected = {
        "reconstruction": error(model, h if skip_probability else g, batch.images),
        "kl": kl(mean, log_variance),
        "feature": 0.7 * ((h - g) ** 2).sum() / 6,
        "hessian": 40 * sum(((p @ q) ** 2).sum() for p, q in permutations(a, 2)) / 16,
        "commutator": 20 * sum(((p @ q - q @ p) ** 2).sum() for p, q in permutations(a, 2)) / 16,
    }
    assert found == pytest.approx(expected)
    assert run(model.decode, z) == pytest.approx(run(model.decoder, g))


def test_clg_generators_start_small_and_zero_gives_the_identity(build, run):
    model = build("clg_vae")
    assert model.generators.std().item() == pytest.approx(0.001, rel=0.15)
    assert run(model.group_element, np.zeros((1, 4)))[0] == pytest.approx(np.eye(10))


def test_diagonal_generators_commute(build, batch_for, run, terms):
    model = build("clg_vae", lambda_commute=1, matrix_size=3)
    model.generators.data = torch.diag_embed(torch.randn(4, 3, dtype=torch.float64))
    z, other = np.random.default_rng(0).normal(size=(2, 5, 4))
    product = run(model.group_element, z) @ run(model.group_element, other)
    assert run(model.group_element, z + other) == pytest.approx(product)
    assert terms(model, batch_for(model))["commutator"] == 0


@pytest.mark.parametrize(("own_weight", "weight"), [(None, 10), (300, 300)])
def test_maga_loss(build, batch_for, run, error, kl, noise, terms, own_weight, weight):
    model = build("vae_maga", beta=10, lambda_shift=own_weight)
    batch, decoded = batch_for(model), []
    model.decoder.register_forward_pre_hook(lambda _, inputs: decoded.append(inputs[0].detach()))
    found = terms(model, batch)
    mean, log_variance = run(model.encoder, batch.images)
    z = mean + np.exp(log_variance / 2) * noise[0]
    g = decoded[0].numpy() * 10 / weight - z
    assert g[g[:, 0].argsort()] == pytest.approx(z[z[:, 0].argsort()])
    assert g != pytest.approx(z)
    moved_mean, moved_log_variance = run(model.encoder, expit(run(model.decode, z + g)))
    moved = moved_mean + np.exp(moved_log_variance / 2) * noise[1]
    expected = {
        "reconstruction": error(model, z * weight / 10, batch.images),
        "kl": 10 * kl(mean, log_variance),
        "shift": weight * np.abs(moved - z - g).sum() / 6,
    }
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "scale"),
    [
        ({}, 1 / 300),
        ({"beta": 10}, 1 / 30),
        ({"beta": 0}, 1 / 300),
        ({"lambda_shift": 0}, 1),
        ({"code_scale": 0.1}, 0.1),
    ],
)
def test_magas_scale_changes_the_codes_unit_and_not_the_drawing(
    build, batch_for, run, settings, scale
):
    plain, scaled = build("vae_maga", code_scale=1), build("vae_maga", **settings)
    scaled.load_state_dict(plain.state_dict())
    images = batch_for(plain).images
    mean, log_variance = run(plain.encoder, images)
    found = scaled.readouts(images)
    assert found["codes"].detach().numpy() == pytest.approx(scale * mean)
    assert found["code_sd"].detach().numpy() == pytest.approx(scale * np.exp(log_variance / 2))
    assert run(scaled.decode, scale * mean) == pytest.approx(run(plain.decoder, mean))


def test_maga_is_traversed_among_its_own_small_codes(build, run):
    sweep = run(lambda code: build("vae_maga").sweep(code, 3), [0.01, -0.07])
    assert sweep == pytest.approx(np.array([[-0.04, 0.01, 0.06], [-0.12, -0.07, -0.02]]), abs=1e-6)


def test_groupified_loss(build, batch_for, run, error, kl, noise, terms):
    model = build("groupified_vae", beta=2, lambda_group=3, period=7)
    active, e = [0, 2, 3], np.eye(4)
    model.active[active] = True
    batch = batch_for(model)
    found = terms(model, batch)
    mean, log_variance = run(model.encoder, batch.images)

    def phi(z):
        return np.c_[np.sin(2 * np.pi * z / 7), np.cos(2 * np.pi * z / 7)]

    def dist(first, second):
        return ((phi(first[:, active]) - phi(second[:, active])) ** 2).mean()

    up, down = (
        {a: run(model.encode, expit(run(model.decoder, phi(mean + sign * e[a])))) for a in active}
        for sign in (1, -1)
    )
    trip_up = {a: dist(mean + e[a], up[a]) for a in active}
    trip_down = {a: dist(mean - e[a], down[a]) for a in active}
    abel = sum(
        dist(up[a] + e[b], up[b] + e[a]) + trip_up[a] + trip_up[b]
        for a, b in combinations(active, 2)
    )
    order = sum(
        dist(up[a] - e[a], mean) + dist(down[a] + e[a], mean) + trip_up[a] + trip_down[a]
        for a in active
    )
    z = mean + np.exp(log_variance / 2) * noise[0]
    expected = {
        "reconstruction": error(model, phi(z), batch.images),
        "kl": 2 * kl(mean, log_variance),
        "abel": 3 * abel,
        "order": 3 * order,
    }
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("step", "above", "active"), [(0, 3, 0), (9, 3, 0), (10, 3, 3), (11, 3, 0), (14, 1, 1)]
)
def test_groupified_schedule(build, batch_for, terms, step, above, active):
    probe = build("groupified_vae")
    batch = batch_for(probe, step=step)
    divergences = probe.encoder(batch.images).kl_by_dimension().mean(0)
    threshold = divergences.sort().values[-above].item() * 0.999
    model = build("groupified_vae", warm_up=10, active_every=4, active_kl=threshold)
    found = terms(model, batch)
    assert model.state_dict()["active"].sum() == active
    assert (divergences[model.active] > threshold).all()
    assert (found["abel"] > 0, found["order"] > 0) == (active >= 2, active >= 2)


@pytest.mark.parametrize("representation", ["rotations", "learned"])
def test_homomorphism_loss(build, batch_for, run, error, terms, representation):
    model = build("homomorphism_ae", representation=representation, latent_dim=1)
    batch = batch_for(model)

    def rho(a):
        if representation == "rotations":
            logs = [[[0, -angle], [angle, 0]] for angle in 2 * np.pi * a / [3, 4, 5]]
        else:
            logs = [run(network, a).reshape(2, 2) for network in model.representation.logarithms]
        return block_diag(*expm(np.array(logs)))

    codes = np.array([run(model.encoder, images) for images in batch.images])
    rollout = codes.copy()
    for i, t in np.ndindex(6, 2):
        rollout[t + 1, i] = rho(batch.labels[i, t].double().numpy()) @ rollout[t, i]
    expected = {
        "reconstruction": np.mean([error(model, rollout[t], batch.images[t]) for t in range(3)]),
        "prediction": 400 * ((codes - rollout)[1:] ** 2).mean(),
    }
    assert codes.shape == (3, 6, 6)
    assert terms(model, batch) == pytest.approx(expected, rel=1e-5)


def test_a_label_step_turns_its_own_block_by_its_share_of_a_turn(build, batch_for, run):
    model = build("homomorphism_ae", representation="rotations")
    readouts = model.readouts(batch_for(model).images[0])
    moved = run(model.act, readouts["codes"], [[0, 1, 0]] * 6)
    turned = np.angle(moved[:, ::2] + 1j * moved[:, 1::2]) - readouts["angles"].detach().numpy()
    assert np.exp(1j * turned) == pytest.approx(np.tile([1, 1j, 1], (6, 1)), abs=1e-6)


def test_the_sources_frequencies_start_small(build):
    model = build("homomorphism_ae", representation="rotations", frequency_start="small")
    frequencies = model.representation.frequencies
    assert ((frequencies > 0) & (frequencies < 0.1)).all()

"""CMCS-SP and CMCS-semi."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import entropy

from cmcs.data.samplers import HIDDEN, Pool
from cmcs.training.feed import Feed
from cmcs.training.recipe import Recipe
from cmcs.training.step import Step


@pytest.fixture
def probabilities(run):
    def classify(model, images):
        heads = np.split(run(model.extractor, images), [3, 7], axis=1)
        return [softmax(head, axis=1) for head in heads]

    return classify


def cross_entropy(heads, labels):
    rows = np.flatnonzero(labels[:, 0] != HIDDEN)
    return -sum(np.log(head[rows, labels[rows, f]]).mean() for f, head in enumerate(heads))


def test_sp_is_gt_on_predicted_labels_plus_cross_entropy(build, batch_for, terms, probabilities):
    model = build("cmcs_sp", beta=2, lambda_de=1)
    batch = batch_for(model, size=16)
    heads = probabilities(model, batch.images)
    predicted = torch.tensor(np.stack([head.argmax(1) for head in heads], axis=1))
    assert predicted.unique(dim=0).shape[0] > 1
    expected = terms(build("cmcs_gt", lambda_de=1), replace(batch, labels=predicted))
    expected["prediction"] = 2 * cross_entropy(heads, batch.labels.numpy())
    assert terms(model, batch) == pytest.approx(expected)
    assert model.readouts(batch.images)["predicted_labels"].equal(predicted)


@pytest.mark.parametrize("pseudo_label", ["row", "batch"])
def test_semi_splits_its_rows_between_two_terms(
    build, batch_for, terms, probabilities, pseudo_label
):
    model = build("cmcs_semi", beta=2, lambda_pl=3, pseudo_label=pseudo_label)
    batch = batch_for(model, size=16)
    labels, heads = batch.labels.numpy(), probabilities(model, batch.images)
    hidden = [head[labels[:, 0] == HIDDEN] for head in heads]
    assert 1 < len(hidden[0]) < 15
    if pseudo_label == "batch":
        hidden = [head.mean(0, keepdims=True) for head in hidden]
    divergence = sum(entropy(head, np.ones_like(head), axis=1).mean() for head in hidden)
    found = terms(model, batch)
    assert found["prediction"] == pytest.approx(2 * cross_entropy(heads, labels))
    assert found["pseudo_label"] == pytest.approx(3 * divergence)


@pytest.mark.parametrize("pseudo_label", ["row", "batch"])
@pytest.mark.parametrize(("label", "idle"), [(HIDDEN, "prediction"), (0, "pseudo_label")])
def test_a_batch_may_have_no_labels_or_all(build, batch_for, pseudo_label, label, idle):
    model = build("cmcs_semi", pseudo_label=pseudo_label)
    found = model.loss(replace(batch_for(model), labels=torch.full((6, 3), label)))
    sum(found.values()).backward()
    assert found[idle] == 0
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_hidden_labels_cannot_reach_training(build):
    sizes, rng, cpu = (3, 4, 5), np.random.default_rng(0), torch.device("cpu")
    ranks = np.indices(sizes).reshape(3, -1).T
    pixels = rng.integers(256, size=(60, 16, 16, 1), dtype=np.uint8)

    def weights_after_corrupting(rows):
        corrupted = np.where(rows[:, None], (ranks + rng.integers(1, 3, (60, 3))) % sizes, ranks)
        model = build("cmcs_semi", lambda_de=1).float()
        draw = model.sampler().over(Pool(corrupted, sizes, seed=1))
        feed = Feed(pixels, np.arange(60), draw, batch_size=16, seed=1, device=cpu)
        step = Step(model, Recipe(), cpu)
        for number in range(4):
            step(*feed[number], number)
        return torch.cat([parameter.flatten() for parameter in model.parameters()])

    hidden = build("cmcs_semi").sampler().revealed(Pool(ranks, sizes, seed=1))[:, 0] == HIDDEN
    clean = weights_after_corrupting(np.zeros(60, bool))
    assert hidden.sum() == 30
    assert weights_after_corrupting(hidden).equal(clean)
    assert not weights_after_corrupting(~hidden).equal(clean)

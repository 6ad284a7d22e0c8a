import numpy as np
import pytest
import torch

from cmcs import CmcsError
from cmcs.data.samplers import Pool
from cmcs.evaluation.passes import Reader
from cmcs.methods import BUILT_IN, Batch, Task
from cmcs.networks import Architecture
from cmcs.training.feed import Feed
from cmcs.training.loop import train
from cmcs.training.recipe import Recipe

SIZES = np.array([3, 4, 5])
NAMES = ("kind", "pos_x", "pos_y")
PARTNER = [3, 4, 5, 0, 1, 2]


def angles_of(labels):
    return 2 * np.pi / SIZES * (labels - (SIZES - 1) / 2)


@pytest.mark.parametrize("position", ["none", "pos_x, pos_y"])
@pytest.mark.parametrize("spare", ["none", "free"])
@pytest.mark.parametrize(("from_labels", "rows"), [(0, 0), (0.5, 3), (1, 6)])
def test_the_loss(build, batch_for, run, error, terms, position, spare, from_labels, rows):
    settings = {"position": position, "spare": spare, "from_labels": from_labels}
    model = build("cmcs_plus", names=NAMES, gamma=3, alpha=7, **settings)
    batch = batch_for(model)
    theta, wanted = run(model.encoder, batch.images), angles_of(batch.labels.numpy())
    assert theta.shape == (6, {"none": 3, "free": 4}[spare])
    drawn = theta.copy()
    drawn[6 - rows :, :3] = wanted[6 - rows :]
    steps = (theta[PARTNER] - theta)[:, :3] - (wanted[PARTNER] - wanted)
    expected = {
        "reconstruction": error(model, drawn, batch.images),
        "canonical": 3 * np.abs(theta[:, :3] - wanted).sum() / 6,
        "symmetry": 7 * (steps**2).sum() / 6,
    }
    assert terms(model, batch) == pytest.approx(expected, rel=1e-5)


def test_a_row_drawn_from_its_labels_does_not_train_the_encoder(build, batch_for):
    model = build("cmcs_plus", from_labels=1)
    model.loss(batch_for(model))["reconstruction"].backward()
    assert not any(parameter.grad.any() for parameter in model.encoder.parameters())


def test_the_action_takes_one_labels_code_to_anothers_and_closes_the_cycle(build, run, terms):
    model = build("cmcs_plus")
    labels = np.array([[0, 3, 4], [2, 0, 1]])
    codes = angles_of(labels)
    np.testing.assert_allclose(run(model.act, codes, labels[::-1] - labels), codes[::-1], atol=1e-6)
    stepped = run(model.act, codes, np.ones_like(labels))
    np.testing.assert_allclose(stepped, angles_of((labels + 1) % SIZES), atol=1e-6)
    model.encoder.forward = lambda images: torch.tensor(codes)
    batch = Batch(torch.zeros(2, 1, 16, 16).double(), torch.tensor(labels))
    assert terms(model, batch)["canonical"] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(
    ("settings", "wrapped"),
    [({}, [1, 1, 1]), ({"position": "pos_x, pos_y"}, [1, 0, 0]), ({"decoder_input": "angle"}, 0)],
)
def test_a_code_past_half_a_turn_draws_what_it_drew_in_training(build, run, settings, wrapped):
    model, angles = build("cmcs_plus", names=NAMES, **settings), np.array([[3.2, 3.3, 3.4]])
    model.encoder.forward = lambda images: torch.tensor(angles)
    codes = run(model.encode, np.zeros((1, 1, 16, 16)))
    np.testing.assert_allclose(codes, angles - 2 * np.pi * np.array(wrapped))
    np.testing.assert_allclose(run(model.decode, codes), run(model.decoder, angles))


@pytest.mark.parametrize(
    ("names", "loss", "position", "windowed"),
    [
        (NAMES, "bce", "auto", True),
        (NAMES, "mse", "auto", False),
        (NAMES, "bce", "none", False),
        (("kind", "x", "y"), "bce", "auto", False),
        (("kind", "x", "y"), "mse", " x,-y ", True),
    ],
)
def test_which_data_gets_the_window_networks(build, names, loss, position, windowed):
    model = build("cmcs_plus", names=names, loss=loss, position=position)
    assert hasattr(model.encoder, "window") == windowed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"position": "pos_x"}, "the horizontal and the vertical factor"),
        ({"position": "pos_x, -pos_x"}, "the horizontal and the vertical factor"),
        ({"position": "pos_x, pos_z"}, "position: unknown factor 'pos_z'"),
        ({"position": "x, y", "names": ("x", "y"), "sizes": (3, 4)}, "set spare to free"),
        ({"latent_dim": 2}, "each of the 3 factors"),
        ({"window": 0}, "window: input should be greater than 0"),
    ],
)
def test_what_it_refuses(build, arguments, message):
    with pytest.raises(CmcsError, match=message):
        build("cmcs_plus", **{"names": NAMES} | arguments)


def test_it_draws_a_combination_that_it_never_saw():
    """Bars, upright or flat, on a grid of places. No flat bar on the right is trained on."""
    ranks = np.indices((2, 6, 6)).reshape(3, -1).T
    pixels = np.zeros((len(ranks), 16, 16, 1), np.uint8)
    for image, (flat, x, y) in zip(pixels, ranks, strict=True):
        height, width = (1, 2) if flat else (2, 1)
        image[3 + 2 * y - height : 3 + 2 * y + height, 3 + 2 * x - width : 3 + 2 * x + width] = 255
    unseen = (ranks[:, 0] == 1) & (ranks[:, 1] >= 3)
    rows, cpu = np.flatnonzero(~unseen), torch.device("cpu")

    torch.manual_seed(0)
    task = Task(Architecture("small", (16, 16, 1), True), 3, (2, 6, 6), len(rows), "bce", NAMES)
    model = BUILT_IN["cmcs_plus"](BUILT_IN["cmcs_plus"].Settings(), task)
    draw = model.sampler().over(Pool(ranks[rows], (2, 6, 6), 0))
    feed = Feed(pixels, rows, draw, batch_size=16, seed=0, device=cpu)
    train(model, feed, Recipe(steps=400, lr=2e-3, schedule="one_cycle"), cpu)
    # One wrong pixel costs at least log 2.
    assert Reader(model.eval(), pixels).errors(np.flatnonzero(unseen)).loss.max() < np.log(2)

import math

import pytest
import torch

from cmcs import CmcsError
from cmcs.methods.vae import BetaVAE
from cmcs.training.feed import BLOCK
from cmcs.training.loop import train
from cmcs.training.recipe import Recipe

CPU = torch.device("cpu")


def weights_after(make_run, seed, **options):
    model, feed = make_run("beta_vae", seed=seed)
    train(model, feed, Recipe(steps=5), CPU, **options)
    return torch.cat([parameter.flatten() for parameter in model.parameters()])


def test_the_seed_decides_the_weights(make_run):
    assert torch.equal(weights_after(make_run, 1), weights_after(make_run, 1))
    assert not torch.equal(weights_after(make_run, 1), weights_after(make_run, 2))


def test_an_evaluation_that_draws_random_numbers_leaves_training_alone(make_run):
    evaluated = weights_after(make_run, 1, evaluate=lambda model: {"train": torch.rand(()).item()})
    assert torch.equal(evaluated, weights_after(make_run, 1))


def test_terms_and_curve_are_logged_up_to_the_last_step(make_run):
    recipe = Recipe(steps=203, lr=1e-3)
    history = train(*make_run("beta_vae"), recipe, CPU, evaluate=lambda model: {"held_out": 1.5})
    assert [row["step"] for row in history.terms] == [*range(3, 203, 3), 203]
    assert [row["step"] for row in history.curve] == [*range(12, 203, 12), 203]
    assert history.terms[0].keys() == {"step", "reconstruction", "kl"}
    assert history.terms[-1]["reconstruction"] < history.terms[0]["reconstruction"]


def test_a_term_that_is_not_finite_stops_the_run_and_is_named_with_its_step(make_run):
    class Exploding(BetaVAE):
        def loss(self, batch):
            terms = super().loss(batch)
            return terms | {"kl": terms["kl"] * (math.inf if batch.step == 6 else 1)}

    history = train(*make_run(Exploding), Recipe(steps=1000), CPU)
    assert history.divergence == "the loss term 'kl' became inf at step 7"
    assert history.step == 10


def test_a_loss_that_is_not_a_scalar_is_refused(make_run):
    class Unreduced(BetaVAE):
        def loss(self, batch):
            return {"codes": self.encode(batch.images).square()}

    with pytest.raises(CmcsError, match=r"each a scalar.*'codes': \(8, 10\)"):
        train(*make_run(Unreduced), Recipe(steps=2), CPU)


def test_one_cycle_rises_to_the_rate_and_falls_towards_zero():
    rate = Recipe(steps=1000, lr=0.5, schedule="one_cycle").rate
    assert [rate(step) for step in (0, 49, 50, 525)] == pytest.approx([0.01, 0.5, 0.5, 0.25])
    assert 0 < rate(999) < 1e-5


@pytest.mark.parametrize("method", ["cmcs_gt", "ada_gvae", "homomorphism_ae"])
def test_a_batch_depends_on_its_step_alone_and_not_on_where_the_images_live(make_run, method):
    streamed, resident = make_run(method)[1], make_run(method, resident=True)[1]
    steps = [0, BLOCK + 3, 1]
    forwards = [streamed[step] for step in steps]
    for step, (pixels, labels) in reversed(list(zip(steps, forwards, strict=True))):
        assert torch.equal(resident[step][0], pixels)
        assert torch.equal(resident[step][1], labels)
    assert not torch.equal(streamed[3][0], streamed[BLOCK + 3][0])

import math

import pytest
import torch

from cmcs.methods import BUILT_IN, Task
from cmcs.networks import Architecture
from cmcs.training.recipe import Recipe
from cmcs.training.step import Step

TEN_POINTS = 2 * math.pi / 100
# What the releases feaa519 and ee13970 meant by no setting.
RELEASED = {
    "cmcs_gt": {"step": "factor"},
    "cmcs_sp": {"step": "factor"},
    "cmcs_semi": {"step": "factor", "alpha": 1000},
    "label_regression": {"step": "factor"},
    "ablation_gl": {},
    "ablation_add": {},
    "ablation_surjective": {},
    "vae_maga": {"lambda_shift": None, "code_scale": 1},
    "clg_vae": {"lambda_commute": 20, "lambda_hessian": 40, "matrix_size": 10},
    "homomorphism_ae": {"representation": "rotations"},
    "qlae": {"decay": 0.1},
}


@pytest.mark.parametrize(("method", "old"), RELEASED.items())
def test_an_old_default_is_left_out_of_a_runs_name_and_is_what_stored_silence_means(method, old):
    settings = BUILT_IN[method].Settings
    assert settings(**old).changed() == {}
    assert settings.from_stored({}) == settings(**old)
    assert bool(settings().changed()) == bool(old)


def test_a_stored_grid_step_without_points_has_one():
    assert BUILT_IN["cmcs_gt"].Settings.from_stored({"step": "grid"}).points_per_label == 1


@pytest.mark.parametrize(
    ("method", "settings"),
    [(name, {}) for name in ("cmcs_gt", "cmcs_sp", "cmcs_semi", "label_regression")]
    + [(f"ablation_{name}", {"reading": "matched"}) for name in ("gl", "add", "surjective")],
)
def test_a_label_is_ten_points_of_the_grid(make_run, method, settings):
    model, _ = make_run(method, **settings)
    torch.testing.assert_close(model.step(torch.ones(3)), torch.full((3,), TEN_POINTS))


def test_a_factor_of_over_a_hundred_levels_still_fits_on_the_circle():
    method = BUILT_IN["cmcs_gt"]
    task = Task(Architecture("small", (16, 16, 1)), 2, (100, 250), 1000, "bce")
    steps = method(method.Settings(), task).step(torch.ones(2))
    torch.testing.assert_close(steps, torch.tensor([TEN_POINTS, 2 * math.pi / 250]))


@pytest.mark.parametrize(("channels", "size", "weight"), [(1, 10, 40), (3, 20, 20)])
def test_clg_vae_takes_its_sources_values_for_the_images(make_run, channels, size, weight):
    stated = {"matrix_size": size, "lambda_hessian": weight, "lambda_commute": 0}
    terms = []
    for settings in ({}, stated):
        model, feed = make_run("clg_vae", channels=channels, **settings)
        terms.append(Step(model, Recipe(), torch.device("cpu"))(*feed[0], 0))
    assert torch.equal(*terms)


@pytest.mark.parametrize("rate", [1e-4, 3e-3])
def test_qlae_shrinks_its_weights_as_its_source_does_at_any_rate(make_run, rate):
    model, _ = make_run("qlae")
    step = Step(model, Recipe(lr=rate), torch.device("cpu"))
    weights = step.optimisers[0].parameters[0]
    before, weights.grad = weights.detach().clone(), torch.zeros_like(weights)
    step.rate.fill_(rate)
    step.optimisers[0].update()
    torch.testing.assert_close(weights, before * (1 - 0.1 * 1e-3), rtol=1e-6, atol=0)

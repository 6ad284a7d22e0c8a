"""A caption must tell which method had which network, optimiser and seeds."""

from cmcs.report.training_text import training_text

RECIPES = {
    "slow": {"steps": 20},
    "fast": {"steps": 10, "network": "small", "optimiser": "soap"},
}


def text_of(study, **table):
    plan = study(
        lambda run: None,
        datasets=["dsprites", "shapes3d"],
        recipes=RECIPES,
        targets=["mine"],
        tables={"mine": {"methods": ["beta_vae", "ada_gvae"], "recipe": "slow"} | table},
    )
    return training_text(plan, plan.runs_of("mine"))


def test_one_recipe_is_stated_once(study):
    assert text_of(study) == "paper network, 20 steps, seeds 1–3"


def test_a_method_with_fewer_seeds_is_not_credited_with_the_others(study):
    assert "seeds 1–3 (only seed 1 for Ada-GVAE)" in text_of(
        study, method_max_seeds={"ada_gvae": 1}
    )


def test_a_recipe_of_one_data_set_is_stated_under_it(study):
    text = text_of(study, method_recipe={"ada_gvae": {"shapes3d": "fast", "default": "slow"}})
    sprites, rooms = text.split("3D Shapes")
    assert "SOAP" not in sprites and "small" not in sprites
    assert "small network, 10 steps, seeds 1–3, with SOAP for Ada-GVAE" in rooms

from itertools import combinations

import numpy as np
import pytest
from matplotlib import style
from matplotlib.colors import to_rgb
from matplotlib.markers import MarkerStyle
from matplotlib.offsetbox import AnchoredOffsetbox
from matplotlib.text import Text
from PIL import Image

from cmcs.config.targets import FIGURE_KINDS
from cmcs.errors import CmcsError
from cmcs.files import read_arrays, write_arrays
from cmcs.methods import BUILT_IN
from cmcs.report.figures.best_setting import picks_of
from cmcs.report.figures.captions import module_of, words_of
from cmcs.report.figures.poster import views_of
from cmcs.report.figures.style import RC, looks
from cmcs.report.figures.write import add_words, write_figure
from cmcs.results import outputs
from cmcs.results.paths import RunFolder
from cmcs.results.records import PICTURES_FORMAT, read_results

KINDS = [*(f"figure{number}" for number in range(4, 11)), "circles", "poster", "migs", "layers"]
KINDS.append("fits")
STUDY = {
    "targets": KINDS,
    "seeds": [1, 2],
    "methods": ["cmcs_gt"],
    "figures": {
        "figure4": {"splits": ["r2r"]},
        "figure8": {"datasets": ["dsprites"]},
        "migs": {"kind": "mig_curves", "like": "figure4", "select_on": "reported"},
        "fits": {"kind": "equal_fit", "like": "figure4", "select_on": "reported"},
        "layers": {"kind": "layers", "like": "figure9", "select_on": "reported"},
    },
    "recipes": {"disentanglement": {"steps": 400}, "generalisation": {"steps": 400}},
}


def outcome(run):
    """α=100 has the lower error, and α=1000 the higher MIG."""
    alpha = run.settings["alpha"]
    return {
        "reconstruction": alpha / 10 + run.seed,
        "reconstruction_pivot": 99,
        "mig": alpha / 2000,
        "unseen_distance": 0.25,
        "curve": [run.seed * error for error in (40, 30, 20, 10)],
        "importance": np.eye(run.latent_dim, 5 if run.dataset == "dsprites" else 6).tolist(),
    }


def drawn(plan, name):
    picks = picks_of(plan, read_results(plan), name)
    with style.context(RC, after_reset=True):
        figure = module_of(plan.figures[name].kind).draw(plan, picks)
        add_words(figure, words_of(plan, read_results(plan), name, picks))
    return figure


def words_in(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def titled(plan, title):
    methods = {key: info.model_copy(update={"title": title}) for key, info in plan.methods.items()}
    return plan.model_copy(update={"methods": methods})


@pytest.fixture
def plan(study, add_pictures):
    plan = study(outcome, **STUDY)
    add_pictures(plan)
    return plan


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_states_its_experiment_and_keeps_its_parts_apart(plan, name):
    assert {figure.kind for figure in plan.figures.values()} == set(FIGURE_KINDS)
    figure = drawn(titled(plan, r"_$\nonsense{$"), name)
    assert r"_$\nonsense{$" in words_in(figure)
    assert "Not the paper's experiment: short runs." in words_in(figure)
    assert "Study: trial." in words_in(figure)
    assert "400 steps, seeds 1, 2." in words_in(figure)
    legends = [legend for part in [figure, *figure.subfigs] for legend in part.legends]
    parts = [*figure.findobj(AnchoredOffsetbox), *legends, *figure.axes]
    boxes = [part.get_tightbbox().padded(-1) for part in parts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert figure.get_tightbbox().width < 1.05 * figure.get_figwidth()


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_title_that_the_font_lacks_still_gives_a_figure(plan):
    own = plan.methods["cmcs_gt"].model_copy(update={"title": "日本 VAE", "caveat": "uses x"})
    write_figure(
        plan := plan.model_copy(update={"methods": {"cmcs_gt": own}}), read_results(plan), "figure8"
    )
    with Image.open(plan.folder / "figures" / "figure8.png") as picture:
        assert np.ptp(picture.convert("L")) > 200


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_is_marked_when_nothing_has_finished(study, name):
    assert "Incomplete:" in words_in(drawn(study(lambda run: None, True, **STUDY), name))


def test_settings_are_chosen_on_error_or_mig_and_the_first_finished_seed_is_shown(
    study, add_pictures
):
    def shown(plan, name):
        run = next(iter(picks_of(plan, read_results(plan), name).values()))[0].shown.run
        return run.settings["alpha"], run.seed

    plan = study(lambda run: "NaN" if run.seed == 1 else outcome(run), **STUDY)
    add_pictures(plan)
    assert (shown(plan, "figure5"), shown(plan, "figure8")) == ((100, 2), (1000, 2))
    assert "Diverged: CMCS-GT" in words_in(drawn(plan, "figure8"))
    without_mig = study(lambda run: {"reconstruction": run.settings["alpha"]}, **STUDY)
    assert shown(without_mig, "figure8") == (100, 1)


def test_a_figure_of_pivots_shows_the_setting_that_is_best_from_pivots(study, add_pictures):
    def ended(run):
        return outcome(run) | {"reconstruction_pivot": 99 - run.settings["lambda_de"]}

    plan = study(ended, **STUDY)
    add_pictures(plan)
    for name, lambda_de in (("figure5", 1), ("figure9", 0)):
        ((pick,),) = picks_of(plan, read_results(plan), name).values()
        assert pick.variant.settings["lambda_de"] == lambda_de


def test_curves_are_the_mean_over_seeds(plan):
    held_out, train = (axes.lines[0] for axes in drawn(plan, "figure4").axes)
    assert held_out.get_xydata().tolist() == [[100, 60], [200, 45], [300, 30], [400, 15]]
    assert train.get_ydata().tolist() == [30, 22.5, 15, 7.5]
    (mig,) = drawn(plan, "migs").axes[0].lines
    assert mig.get_ydata() == pytest.approx([1.875, 2.5, 3.75, 7.5])


def test_equal_fit_sets_held_out_error_against_training_error(plan):
    (axes,) = drawn(plan, "fits").axes
    assert axes.lines[0].get_xydata().tolist() == [[30, 60], [22.5, 45], [15, 30], [7.5, 15]]
    assert axes.xaxis_inverted()


def test_a_run_that_did_not_track_its_mig_is_named(study):
    plan = study(lambda run: outcome(run) | ({"curve": []} if run.seed == 2 else {}), **STUDY)
    assert "before MIG was tracked: CMCS-GT (seed 2)." in words_in(drawn(plan, "migs"))


def test_the_tradeoff_has_each_seed_and_their_mean(plan):
    figure = drawn(plan, "figure7")
    assert figure.axes[2].collections[0].get_offsets().tolist() == [[101, 50], [102, 50]]
    assert figure.axes[2].lines[0].get_xydata().tolist() == [[101.5, 50]]
    assert "taken on training rows" in words_in(figure)


def test_the_tradeoff_names_the_means_that_hide_each_other(study):
    points = {"beta_vae": (300, 0.1), "cmcs_sp": (100, 0.9), "cmcs_gt": (101, 0.91)}
    plan = study(
        lambda run: dict(zip(["reconstruction", "mig"], points[run.method], strict=True)),
        **STUDY | {"targets": ["figure7"], "methods": list(points)},
    )
    labels = drawn(plan, "figure7").axes[2].texts
    assert [label.get_text() for label in labels] == ["CMCS-GT\nCMCS-SP"]


def test_rows_by_shows_settings_of_one_method_side_by_side(study, add_pictures):
    def ended(run):
        return outcome(run) | {"curve": [7 if run.settings["step"] == "grid" else 3] * 4}

    both = {"rows_by": ["step"], "hyperparameters": {"cmcs_gt": {"step": ["factor", "grid"]}}}
    figures = {"figure4": both | {"splits": ["r2r"]}, "figure10": both}
    plan = study(ended, **STUDY | {"targets": list(figures), "figures": figures})
    add_pictures(plan)
    figure = drawn(plan, "figure4")
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == ["CMCS-GT (step=factor)", "CMCS-GT (step=grid)"]
    factor, grid = figure.axes[0].lines
    assert (factor.get_ydata()[0], grid.get_ydata()[0]) == (3, 7)
    assert factor.get_color() != grid.get_color()
    assert factor.get_marker() != grid.get_marker()
    first, second = (words_in(panel) for panel in drawn(plan, "figure10").subfigs)
    assert "step=factor" in first
    assert "step=grid" in second


def test_a_figure_refuses_rows_by_an_unknown_setting(study):
    with pytest.raises(CmcsError, match=r"figures\.figure4\.rows_by.*stepp"):
        study(
            outcome,
            **STUDY | {"figures": {"figure4": {"rows_by": ["stepp"]}}, "targets": "figure4"},
        )


def store_too(plan, name, **arrays):
    for run in plan.runs_of(name):
        path = RunFolder(plan, run).pictures()
        stored, _ = read_arrays(path, version=PICTURES_FORMAT)
        write_arrays(path, stored | arrays, version=PICTURES_FORMAT)


def strip(stem, count, grey):
    images = np.full((count, 16, 16, 1), grey, np.uint8)
    return {
        f"{stem}_images": images,
        f"{stem}_reconstructions": images + 1,
        f"{stem}_errors": np.full(count, 1000.0 + grey),
    }


def test_each_kind_of_strip_shows_its_own_images_and_says_how_they_were_decoded(
    study, add_pictures
):
    def ended(run):
        pivot = 5 if run.method == "cmcs_gt" else "the method has no group action on labels"
        return {"reconstruction": 1, "reconstruction_pivot": pivot}

    figures = {"figure11": {"kind": "worst"}}
    targets = ["figure5", "figure9", "figure11"]
    overlay = {"targets": targets, "methods": ["beta_vae", "cmcs_gt"], "figures": figures}
    plan = study(ended, **STUDY | overlay)
    add_pictures(plan)
    for name in targets:
        arrays = strip("worst", 10, 10) | strip("worst_pivot", 10, 20) | strip("shared", 8, 30)
        store_too(plan, name, **arrays)

    def seen(panel):
        axes = panel.axes[0]
        pixels, labels = axes.images[0].get_array(), axes.get_xticklabels()
        pivots = "from pivots" in axes.get_title("left")
        return pixels[0, 0, 0], pixels[17, 0, 0], pivots, [each.get_text() for each in labels]

    worst, pivot = (10, 11, False, ["1,010"] * 10), (20, 21, True, ["1,020"] * 10)
    shared = (30, 31, False, ["1,030\ntraining"] + ["1,030\nheld out"] * 7)
    shown = [list(map(seen, drawn(plan, name).subfigs)) for name in targets]
    assert shown == [[worst, pivot], [shared, shared], [worst, worst]]


@pytest.mark.parametrize("name", ["figure5", "figure9"])
def test_a_strip_that_a_run_lacks_is_not_replaced_by_another(plan, name):
    assert not drawn(plan, name).axes[0].images


def test_a_code_that_recombines_exactly_lands_on_its_expectation(plan):
    points = {line.get_label(): line.get_xydata() for line in drawn(plan, "figure6").axes[0].lines}
    assert points["unseen"] == pytest.approx(points["expected"])


def test_spokes_stand_at_each_labels_angle(plan):
    spokes = drawn(plan, "circles").axes[0].collections[-1].get_segments()
    tips = [complex(*spoke[1]) for spoke in spokes]
    assert tips == pytest.approx(np.exp(2j * np.pi * np.arange(3) / 3))


def test_circles_show_held_out_codes_and_magnify_a_narrow_arc(study, add_pictures):
    figures = {"circles": {"like": "table1", "splits": ["r2r"]}}
    plan = study(outcome, **STUDY | {"targets": ["circles"], "figures": figures})
    add_pictures(plan)
    assert "training codes only" in words_in(drawn(plan, "circles"))

    # Three labels 0.05 rad apart, across the cut at ±π. Held-out label 0 is read as label 2.
    ranks = np.tile(np.arange(3)[:, None], (20, 5))
    codes = np.angle(np.exp(1j * (np.pi + 0.05 * (ranks - 1))))
    held_out = {"held_out_sample_codes": codes[2::3], "held_out_sample_factors": ranks[::3]}
    store_too(plan, "circles", sample_codes=codes, sample_factors=ranks, **held_out)
    figure = drawn(plan, "circles")
    assert "training codes only" not in words_in(figure)
    assert "magnified × 50" in words_in(figure)
    _, inside, spokes = figure.axes[0].collections
    tips = [np.angle(complex(*spoke[1])) for spoke in spokes.get_segments()]
    assert tips == pytest.approx([-0.8 * np.pi, 0, 0.8 * np.pi], abs=1e-6)
    places = np.array([complex(*place) for place in inside.get_offsets()])
    assert np.angle(places) == pytest.approx([tips[2]] * 20)
    assert (np.abs(places) < 1).all()
    assert inside.get_facecolors()[0] == pytest.approx(spokes.get_colors()[0])


def test_the_posters_views_of_a_code_that_mixes_two_factors():
    ranks = np.array(list(np.ndindex(3, 3, 3)))
    a, b, c = ranks.T
    views = views_of(np.c_[c, 0 * a, a + b / 2, -b].astype(float), ranks)
    assert views.dimensions.tolist() == [2, 3, 0]
    assert views.codes == pytest.approx(np.c_[a + b / 2, -b, c])
    assert views.product == pytest.approx(np.c_[a + 1 / 2, -b, c])
    assert views.recovered == pytest.approx(ranks, abs=1e-9)
    # No line recovers a factor from its distance to the middle label.
    folded = views_of(np.c_[abs(a - 1), b, c].astype(float), ranks)
    assert folded.recovered == pytest.approx(np.c_[1 + 0 * a, b, c], abs=1e-9)


def test_the_poster_adds_no_training(study):
    plan = study(lambda run: None, seeds=[1], targets=["figure8", "poster"])
    assert plan.runs_of("poster") == plan.runs_of("figure8")


def test_a_traversal_is_written_still_and_animated(plan):
    write_figure(plan, read_results(plan), "figure8")
    folder = plan.folder / "figures"
    assert (folder / "figure8.pdf").read_bytes().startswith(b"%PDF")
    assert set(folder.iterdir()) == set(outputs.files(plan, "figure8"))
    with Image.open(folder / "figure8.gif") as animation:
        frames = []
        for index in range(animation.n_frames):
            animation.seek(index)
            frames.append(np.asarray(animation.convert("L"), dtype=int))
    moving = frames[0] != frames[9]
    greys = [np.median(frame[moving]) for frame in frames]
    assert greys == pytest.approx([*range(0, 200, 20), *range(160, 0, -20)], abs=3)


def test_a_traversal_with_no_finished_run_is_still_written(study):
    plan = study(lambda run: None, True, **STUDY)
    write_figure(plan, read_results(plan), "figure8")
    assert (plan.folder / "figures" / "figure8.gif").read_bytes().startswith(b"GIF")


def test_missing_pictures_are_an_error(plan):
    RunFolder(plan, plan.runs_of("circles")[-1]).pictures().unlink()
    RunFolder(plan, plan.runs_of("circles")[-2]).pictures().unlink()
    with pytest.raises(CmcsError, match="has no pictures"):
        write_figure(plan, read_results(plan), "circles")


def cielab(colour):
    linear = ((np.array(to_rgb(colour)) + 0.055) / 1.055) ** 2.4
    to_xyz = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]  # white is 1
    x, y, z = np.cbrt(to_xyz @ linear)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def outline(marker):
    shape = MarkerStyle(marker)
    return str(shape.get_path().transformed(shape.get_transform()).vertices.round(2).tolist())


@pytest.mark.parametrize("shipped", [[], BUILT_IN])
def test_thirty_shipped_and_own_methods_can_be_told_from_each_other(shipped):
    every = looks([*shipped, *(f"own{number}" for number in range(30 - len(shipped)))])
    assert len({outline(look["marker"]) for look in every}) == len(every)
    colours = [cielab(look["color"]) for look in every]
    assert min(np.linalg.norm(one - other) for one, other in combinations(colours, 2)) > 20


def test_the_usual_methods_look_the_same_in_any_company():
    usual = ["cmcs_plus", "cmcs_layered", "qlae", "cmcs_gt", "cmcs_sp", "beta_vae", "window_vae"]
    in_a_crowd = looks([*(f"own{number}" for number in range(12)), *usual])[12:]
    assert [looks([method])[0] for method in usual] == in_a_crowd


def test_every_built_in_method_is_drawn_in_a_colour_and_a_marker_of_its_own(study):
    methods = [name for name, method in BUILT_IN.items() if method.has_decoder()]
    figures = {"figure7": {"datasets": ["shapes3d_replica"], "methods": methods}}
    overlay = STUDY | {"targets": ["figure7"], "methods": None, "figures": figures}
    figure = drawn(study(lambda run: {"reconstruction": 1, "mig": 0.5}, **overlay), "figure7")
    (axes,) = (axes for axes in figure.axes if axes.lines)
    means, legend = (
        [(to_rgb(line.get_color()), outline(line.get_marker())) for line in lines]
        for lines in (axes.lines, figure.legends[0].get_lines())
    )
    assert means == legend
    assert [len(set(part)) for part in zip(*means, strict=True)] == [len(methods)] * 2


def test_methods_with_one_title_are_drawn_apart_and_as_their_legend_says(study):
    methods = ["cmcs_plus", "cmcs_semi", "homomorphism_ae", "label_regression"]
    figures = {"figure4": {"splits": ["r2r"], "methods": methods}}
    overlay = STUDY | {"targets": ["figure4"], "methods": methods, "figures": figures}
    figure = drawn(titled(study(lambda run: {"reconstruction": 1}, **overlay), "Same"), "figure4")
    marked = [line for line in figure.axes[0].lines if line.get_marker() != "None"]
    curves, legend = (
        [(to_rgb(line.get_color()), outline(line.get_marker())) for line in lines]
        for lines in (marked, figure.legends[0].get_lines())
    )
    assert curves == legend
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == [f"Same [{method}]" for method in methods]
    assert [len(set(part)) for part in zip(*curves, strict=True)] == [4, 4]


@pytest.mark.parametrize("name", ["circles", "poster"])
def test_constant_codes_are_drawn(plan, name):
    store_too(plan, name, sample_codes=np.zeros((60, 10), np.float32))
    assert all(axes.collections[0].get_offsets().size for axes in drawn(plan, name).axes)

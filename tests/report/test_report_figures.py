import numpy as np
import pytest
from matplotlib import style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from cmcs.errors import CmcsError
from cmcs.report.figures import circles, curves, recombination, tradeoff, traversal, worst
from cmcs.report.figures.best_setting import picks_of
from cmcs.report.figures.captions import words_of
from cmcs.report.figures.style import RC, look
from cmcs.report.figures.write import write_figure
from cmcs.study.paths import RunFolder

KINDS = {
    "figure4": curves,
    "figure5": worst,
    "figure6": recombination,
    "figure7": tradeoff,
    "figure8": traversal,
    "circles": circles,
}
STUDY = {
    "targets": list(KINDS),
    "seeds": [1, 2],
    "methods": ["cmcs_gt"],
    "figures": {"figure8": {"datasets": ["dsprites"]}},
    "recipes": {"disentanglement": {"steps": 400}, "generalisation": {"steps": 400}},
}


def outcome(run):
    """α=100 has the lower error, and α=1000 the higher MIG."""
    alpha = run.settings["alpha"]
    return {
        "reconstruction": alpha / 10 + run.seed,
        "mig": alpha / 2000,
        "unseen_distance": 0.25,
        "curve": [run.seed * error for error in (40, 30, 20, 10)],
        "importance": np.eye(run.latent_dim, 5 if run.dataset == "dsprites" else 6).tolist(),
    }


def drawn(plan, name):
    picks = picks_of(plan, name)
    with style.context(RC, after_reset=True):
        figure = KINDS[name].draw(plan, picks, words_of(plan, name, picks)).figure
        FigureCanvasAgg(figure).draw()
    return figure


def words_in(figure):
    return " ".join(" ".join(text.get_text() for text in figure.texts).split())


@pytest.fixture
def plan(study, add_pictures):
    plan = study(outcome, **STUDY)
    add_pictures(plan)
    return plan


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_states_its_experiment_and_keeps_its_words_on_the_page(plan, name):
    awkward = plan.methods["cmcs_gt"].model_copy(update={"title": r"_$\nonsense{$"})
    figure = drawn(plan.model_copy(update={"methods": {"cmcs_gt": awkward}}), name)
    assert "Not the paper's experiment: short runs." in words_in(figure)
    assert "Study: trial." in words_in(figure)
    assert "400 steps, seeds 1, 2." in words_in(figure)
    for text in figure.texts:
        assert all(figure.bbox.contains(*corner) for corner in text.get_window_extent().corners())


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_is_marked_when_nothing_has_finished(study, name):
    assert "Incomplete:" in words_in(drawn(study(lambda run: None, True, **STUDY), name))


def test_settings_are_chosen_on_error_or_mig_and_the_first_finished_seed_is_shown(
    study, add_pictures
):
    def shown(plan, name):
        run = next(iter(picks_of(plan, name).values()))[0].shown.run
        return run.settings["alpha"], run.seed

    plan = study(lambda run: "NaN" if run.seed == 1 else outcome(run), **STUDY)
    add_pictures(plan)
    assert (shown(plan, "figure5"), shown(plan, "figure8")) == ((100, 2), (1000, 2))
    assert "Diverged: CMCS-GT" in words_in(drawn(plan, "figure8"))
    without_mig = study(lambda run: {"reconstruction": run.settings["alpha"]}, **STUDY)
    assert shown(without_mig, "figure8") == (100, 1)


def test_curves_are_the_mean_over_seeds(plan):
    train, held_out = drawn(plan, "figure4").axes[0].lines
    assert held_out.get_xydata().tolist() == [[100, 60], [200, 45], [300, 30], [400, 15]]
    assert train.get_ydata().tolist() == [30, 22.5, 15, 7.5]


def test_the_tradeoff_has_each_seed_and_their_mean(plan):
    seeds, mean = drawn(plan, "figure7").axes[2].lines
    assert seeds.get_xydata().tolist() == [[101, 50], [102, 50]]
    assert mean.get_xydata().tolist() == [[101.5, 50]]


def test_a_code_that_recombines_exactly_lands_on_its_expectation(plan):
    points = {line.get_label(): line.get_xydata() for line in drawn(plan, "figure6").axes[0].lines}
    assert points["unseen"] == pytest.approx(points["expected"])


def test_spokes_stand_at_each_labels_angle(plan):
    spokes = drawn(plan, "circles").axes[0].collections[1].get_segments()
    tips = [complex(*spoke[1]) for spoke in spokes]
    assert tips == pytest.approx(np.exp(2j * np.pi * np.arange(3) / 3))


def test_a_traversal_is_written_still_and_animated(plan):
    write_figure(plan, "figure8")
    folder = plan.folder / "figures"
    assert (folder / "figure8.pdf").read_bytes().startswith(b"%PDF")
    assert {path.suffix for path in folder.iterdir()} == {".png", ".pdf", ".gif"}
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
    write_figure(plan, "figure8")
    assert (plan.folder / "figures" / "figure8.gif").read_bytes().startswith(b"GIF")


def test_missing_pictures_are_an_error(plan):
    RunFolder(plan, plan.runs_of("circles")[-1]).pictures.unlink()
    RunFolder(plan, plan.runs_of("circles")[-2]).pictures.unlink()
    with pytest.raises(CmcsError, match="has no pictures"):
        write_figure(plan, "circles")


def test_each_shipped_method_has_a_colour_and_a_marker_of_its_own(study):
    methods = study(lambda run: None, seeds=[1]).methods
    colours, markers = zip(*map(look, methods), strict=True)
    assert len(set(colours)) == len(set(markers)) == len(methods)

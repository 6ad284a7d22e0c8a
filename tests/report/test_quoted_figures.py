"""Each figure in the README and findings.md is the score of the runs that it names."""

import re
from functools import cache

import pandas as pd
import pytest

from cmcs import load_results
from cmcs.config.shipped import ROOT

COLUMNS = {
    "Training error": ("reconstruction_train", 1),
    "Held-out error": ("reconstruction", 1),
    "Rendered rooms, training": ("reconstruction_train", 1),
    "Rendered rooms, held out": ("reconstruction", 1),
    "MIG": ("mig", 100),
    "DCI": ("dci", 100),
}
SPRITES, ROOMS, REAL = "dsprites_replica", "shapes3d_replica", "dsprites_grid"
# The rows of the study `layered`: by method on the orthotopic split, or by split.
ORTHOTOPIC = {
    "CMCS-Layered": ("cmcs_layered", "default"),
    "With `price: 0`": ("cmcs_layered", "price=0"),
    "With `imagined: 0`": ("cmcs_layered", "imagined=0"),
    "Separate classifiers": ("separate_classifiers", "default"),
    "CMCS-GT, not fitted on rooms": ("cmcs_gt", "alpha=100 step=grid points_per_label=10"),
}
BLOCKS = {
    "Squares on the right, in the real sub-grid": ("dsprites_grid", "r2r"),
    "Large squares, in the real sub-grid": ("dsprites_grid", "r2r_scale"),
    "Capsules of five hues, in rendered rooms": ("shapes3d_replica", "r2r"),
}
# The rows of the study `desktop`. What a row leaves out, its column's heading gives.
BETA_1, ALPHA_100 = ("beta_vae", "beta=1$"), ("cmcs_gt", "alpha=100 step")
DESKTOP = {
    "Surjective map, α = 100": (None, "full", "ablation_surjective", "alpha=100 ", None),
    "CMCS-GT, α = 100": (None, "full", *ALPHA_100, None),
    "CMCS-GT, α = 1000": (None, "full", "cmcs_gt", "alpha=1000 step", None),
    "β-VAE, β = 10": (SPRITES, "full", "beta_vae", "beta=10", None),
    "β-TCVAE, β = 10": (SPRITES, "full", "beta_tcvae", "beta=10", None),
    "CLG-VAE": (SPRITES, "full", "clg_vae", "lambda_rec=0.1", None),
    "β-VAE, sprites": (SPRITES, "r2r", *BETA_1, 5000),
    "VAE-MAGA, sprites": (SPRITES, "r2r", "vae_maga", "beta=1 ", 5000),
    "CMCS-SP, sprites": (SPRITES, "r2r", "cmcs_sp", "alpha=100 beta=1 step", 5000),
    "CMCS-GT, sprites": (SPRITES, "r2r", *ALPHA_100, 5000),
    "β-VAE, sprites, Adam": (SPRITES, "r2r", *BETA_1, 50_000),
    "CMCS-GT, sprites, Adam": (SPRITES, "r2r", *ALPHA_100, 50_000),
    "β-VAE, rooms, β = 1": (ROOMS, "r2r", *BETA_1, 4500),
    "β-TCVAE, rooms, β = 2": (ROOMS, "r2r", "beta_tcvae", "beta=2", 4500),
    "VAE-MAGA, rooms": (ROOMS, "r2r", "vae_maga", "beta=1 ", 4500),
    "VAE-MAGA, rooms, β = 10, not fitted": (ROOMS, "r2r", "vae_maga", "beta=10 ", 4500),
    "CMCS-GT, rooms, not fitted": (ROOMS, "r2r", *ALPHA_100, 4500),
    "CMCS-GT, rooms, λ_de = 1": (ROOMS, "r2r", "cmcs_gt", "alpha=100 lambda_de=1", 4500),
    "β-VAE, real": (REAL, "r2r", *BETA_1, 5000),
    "CMCS-SP, real": (REAL, "r2r", "cmcs_sp", "alpha=100 ", 5000),
    "CMCS-GT, real": (REAL, "r2r", *ALPHA_100, 5000),
}
STEPS = {"SOAP": 5000, "Adam": 10_000, "Adam on `paper`": 11_000, "Sprites": 5000, "Rooms": 4500}


def quoted_cells(page):
    """(row label, column heading, text) of each cell that holds a figure."""
    text = (ROOT / page).read_text(encoding="utf-8")
    for table in re.findall(r"(?:^\|.*\n)+", text, re.M):
        headings, _, *rows = (
            [cell.strip(" *↑↓") for cell in line.split("|")[1:-1]] for line in table.splitlines()
        )
        for label, *cells in rows:
            for heading, cell in zip(headings[1:], cells, strict=True):
                if re.match(r"\d+\.\d", cell):
                    yield label, heading, cell


@pytest.fixture
def readme():
    return " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())


@cache
def runs_of(study):
    return load_results(ROOT / "results" / study)


@cache
def results(study):
    keys = ["dataset", "split", "method", "variant", "metric", "steps"]
    return runs_of(study).set_index(keys).sort_index().value


def summary(values):
    return f"{values.mean():.1f}" + (f" ± {values.std():.1f}" if len(values) > 1 else "")


def plus(heading):
    dataset = ROOMS if "rooms" in heading else REAL
    key = (dataset, "r2r", "cmcs_plus", "default", COLUMNS[heading][0])
    return summary(results("layered").loc[key])


def orthotopic(label, heading):
    dataset = SPRITES if heading.startswith("Sprites") else ROOMS
    metric, scale = ("predicted_accuracy", 100) if "accuracy" in heading else ("reconstruction", 1)
    if label.startswith("Published"):
        cells = pd.read_csv(ROOT / "results/layered/tables/orthotopic.csv")
        return summary(
            scale * cells[(cells.method == "published-ed") & (cells.dataset == dataset)]["mean"]
        )
    return summary(
        scale * results("layered").loc[dataset, "orthotopic_c1", *ORTHOTOPIC[label], metric]
    )


def desktop(label, heading):
    part, _, column = heading.rpartition(", ")
    metric, scale = COLUMNS["Training error" if column in ("error", "training error") else column]
    runs = runs_of("desktop").query("protocol == 'standard'")
    dataset, split, method, variant, steps = DESKTOP[label]
    dataset, steps = dataset or {"Sprites": SPRITES, "Rooms": ROOMS}[part], steps or STEPS[part]
    runs = runs[runs.variant.str.match(variant)]
    values = runs.set_index(["dataset", "split", "method", "steps", "metric"]).sort_index().value
    return summary(scale * values.loc[[(dataset, split, method, steps, metric)]])


def expected(label, heading):
    if label in DESKTOP:
        return desktop(label, heading)
    if heading.startswith(("Sprites", "Rooms")):
        return orthotopic(label, heading)
    if label in BLOCKS:
        key = (*BLOCKS[label], *ORTHOTOPIC["CMCS-Layered"], COLUMNS[heading][0])
        return summary(results("layered").loc[key])
    assert label == "CMCS+"
    return plus(heading)


def test_the_readme_rounds_the_findings(readme):
    def mean(label, heading):
        return round(float(expected(label, heading).split()[0]))

    for rows in (
        ("CMCS-GT, sprites", "β-VAE, sprites"),
        ("CMCS-GT, sprites, Adam", "β-VAE, sprites, Adam"),
        ("CMCS-GT, real", "β-VAE, real"),
        ("CMCS-GT, rooms, λ_de = 1", "β-TCVAE, rooms, β = 2"),
    ):
        assert " against ".join(str(mean(row, "Held-out error")) for row in rows) in readme
    assert f"and {mean('VAE-MAGA, rooms, β = 10, not fitted', 'Held-out error')} for a" in readme
    assert f"MIG of {mean('Surjective map, α = 100', 'Rooms, MIG')} on rooms" in readme
    assert f"sprites it gets {mean('Surjective map, α = 100', 'Sprites, MIG')}," in readme
    assert f"error of {mean(next(iter(BLOCKS)), 'Held-out error')}." in readme
    sprites, rooms = (mean("CMCS-Layered", f"{each}, accuracy") for each in ("Sprites", "Rooms"))
    assert f"{sprites} % of held-out sprites and {rooms} % of rooms" in readme


def test_the_readme_counts_the_scoreboard(readme):
    cells = pd.read_csv(ROOT / "results/desktop/tables/scoreboard.csv")
    run = cells[cells.status != "not run"]
    matched = run[run.status == "matched"]
    assert f"{len(run)} of the paper's {len(cells)} cells, and {len(matched)} match" in readme
    assert f"{(matched.unfitted_seeds > 0).sum()} of those come from runs that are not" in readme
    keys = ["table", "dataset", "method", "metric"]
    for dataset in ("dsprites", "shapes3d"):
        mig = run.set_index(keys).sort_index().loc[[("table2", dataset, "cmcs_gt", "mig")]].iloc[0]
        assert f"{100 * mig['mean']:.0f} for the paper's {100 * mig.published_mean:.0f}" in readme


def test_our_mig_is_near_the_papers_at_the_next_alpha_as_the_findings_say(findings):
    cells = pd.read_csv(ROOT / "results/desktop/tables/scoreboard.csv")
    migs = cells.query("table == 'table5' and method == 'cmcs_gt' and metric == 'mig'")
    gaps = migs["mean"] - migs.groupby("dataset").published_mean.shift(-1)
    assert gaps.count() == 6
    assert round(100 * gaps.abs().max()) == 5
    assert "five points from the paper's at the next" in findings


def test_the_findings_quote_cmcs_semi_at_each_alpha(findings):
    cells = pd.read_csv(ROOT / "results/desktop/tables/semi_alpha.csv").query("metric == 'mig'")
    for alpha in (100, 1000):
        sprites, rooms = 100 * cells[cells.row == f"alpha={alpha} label_ratio=0.5"]["mean"]
        assert f"{sprites:.0f} and {rooms:.0f} at α = {alpha}" in findings


def test_the_findings_give_the_range_of_cmcs_semi_with_fewer_labels(findings):
    cells = pd.read_csv(ROOT / "results/desktop/tables/table7.csv")
    rooms = cells[(cells.dataset == ROOMS) & (cells.method == "cmcs_semi")]
    migs = 100 * rooms.query("metric == 'mig' and row != 'label_ratio=0.5'")["mean"]
    assert f"score {migs.min():.0f} to {migs.max():.0f}" in findings


def test_each_quoted_cell_is_the_score_of_its_row_and_column():
    quoted = list(quoted_cells("docs/findings.md"))
    assert quoted
    assert quoted == [(label, heading, expected(label, heading)) for label, heading, _ in quoted]

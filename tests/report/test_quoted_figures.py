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
FOUR_POINTS = "step=grid points_per_label=4 residual=wrapped"
# A row's label: its method and variant. Its split is R2R unless DATA names it.
OURS = {
    "β-VAE": ("beta_vae", "beta=1"),
    "CMCS-GT, four points a label": ("cmcs_gt", f"alpha=1000 {FOUR_POINTS}"),
    "CMCS-SP, four points a label": ("cmcs_sp", f"alpha=1000 beta=1 {FOUR_POINTS}"),
    "CMCS-GT, `step: factor`, α = 100, λ_de = 1": ("cmcs_gt", "alpha=100 lambda_de=1"),
    "β-VAE, rendered rooms": ("beta_vae", "beta=1"),
    "CMCS-GT, rendered rooms": ("cmcs_gt", f"alpha=1000 {FOUR_POINTS}"),
    "CMCS-GT, all rendered sprites": ("cmcs_gt", f"alpha=1000 {FOUR_POINTS}"),
    "CMCS+": ("cmcs_plus", "default"),
}
DATA = {"CMCS-GT, all rendered sprites": ("dsprites_replica", "full")}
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
# The rows of the study `desktop`. Where a row states no steps, its column's recipe does.
BETA_1, ALPHA_100 = ("beta_vae", "beta=1$"), ("cmcs_gt", "alpha=100 step")
DESKTOP = {
    "β-VAE, β = 10": ("dsprites_replica", "full", "beta_vae", "beta=10", None),
    "β-TCVAE, β = 10": ("dsprites_replica", "full", "beta_tcvae", "beta=10", None),
    "CLG-VAE": ("dsprites_replica", "full", "clg_vae", "lambda_rec=0.1", None),
    "β-VAE, β = 1": ("dsprites_replica", "r2r", *BETA_1, 5000),
    "CMCS-GT, α = 100": ("dsprites_replica", "r2r", *ALPHA_100, 5000),
    "β-VAE, real sub-grid": ("dsprites_grid", "r2r", *BETA_1, 5000),
    "CMCS-GT, real sub-grid": ("dsprites_grid", "r2r", *ALPHA_100, 5000),
    "β-VAE, Adam": ("dsprites_replica", "r2r", *BETA_1, 50_000),
    "CMCS-GT, Adam": ("dsprites_replica", "r2r", *ALPHA_100, 50_000),
}
RECIPES = {"SOAP": 5000, "Adam": 10_000, "Adam on `paper`": 11_000}
# Where a variant was trained for two lengths, a row is of the shorter unless it is named here.
STEPS = {"β-VAE, rendered rooms": 80_000, "CMCS-GT, rendered rooms": 80_000}
# The paper's table, method and variant for the columns other than Table 1's held-out error.
THE_PAPERS = {
    "The paper's β-VAE": ("2", "beta_vae", "best"),
    "The paper's CMCS-GT": ("5", "cmcs_gt", "alpha=1000"),
    "The paper's CMCS-SP": ("5", "cmcs_sp", "alpha=1000 beta=1"),
}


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


def measured(label, heading):
    (method, variant), (metric, scale) = OURS[label], COLUMNS[heading]
    dataset = "shapes3d_replica" if "rendered" in (heading + label).lower() else "dsprites_grid"
    by_steps = results("fitted").loc[*DATA.get(label, (dataset, "r2r")), method, variant, metric]
    return summary(scale * by_steps.loc[[STEPS.get(label, by_steps.index.min())]])


def orthotopic(label, heading):
    dataset = "dsprites_replica" if heading.startswith("Sprites") else "shapes3d_replica"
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
    recipe, _, column = heading.rpartition(", ")
    metric, scale = COLUMNS["Training error" if column == "error" else column]
    runs = runs_of("desktop").query("protocol == 'standard'")
    dataset, split, method, variant, steps = DESKTOP[label]
    steps = steps or RECIPES[recipe]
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
    return (published if label in THE_PAPERS else measured)(label, heading)


def published(label, heading):
    table, method, variant = THE_PAPERS[label]
    split, metric = "full", COLUMNS[heading][0].removesuffix("_train")
    if heading == "Held-out error":
        table, split, variant = "1", "r2r", "best"
    cells = pd.read_csv(ROOT / "cmcs/report/tables/published.csv", dtype=str).fillna("")
    means = cells.set_index(["table", "dataset", "split", "method", "variant", "metric"])["mean"]
    return f"{float(means[table, 'dsprites', split, method, variant, metric]):.1f}"


def test_the_readme_rounds_the_findings(readme):
    def mean(label, heading):
        return round(float(expected(label, heading).split()[0]))

    for rows in (
        ("CMCS-GT, α = 100", "β-VAE, β = 1"),
        ("CMCS-GT, Adam", "β-VAE, Adam"),
        ("CMCS-GT, four points a label", "β-VAE"),
    ):
        assert " against ".join(str(mean(row, "Held-out error")) for row in rows) in readme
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
    assert round(100 * gaps.abs().max()) == 3
    assert "three points from the paper's at the next" in findings


def test_each_quoted_cell_is_the_score_of_its_row_and_column():
    quoted = list(quoted_cells("docs/findings.md"))
    assert quoted
    assert quoted == [(label, heading, expected(label, heading)) for label, heading, _ in quoted]


def test_held_out_shapes_are_read_as_the_findings_say(findings):
    labels = ["CMCS-GT, four points a label", "CMCS-SP, four points a label", "β-VAE"]
    keys = [("dsprites_grid", "r2r", *OURS[row], "held_out_accuracy_shape") for row in labels]
    true, predicted, baseline = (f"{100 * results('fitted').loc[k].mean():.0f} %" for k in keys)
    assert true == predicted
    assert f"{true} of held-out shapes right. With β-VAE's codes it gets {baseline}" in findings

import pytest

from cmcs.files import write_json
from cmcs.report.claims.definitions import CLAIMS
from cmcs.report.claims.verdicts import findings_of, judge
from cmcs.results.paths import blind_file
from cmcs.results.records import read_results
from cmcs.schedule.needs import Needs

TABLES = ["table1", "table2", "table3", "table5", "table6", "table7", "autoencoder"]
ONE_SETTING = {
    "beta_vae": {"beta": 1},
    "beta_tcvae": {"beta": 1},
    "factor_vae": {"gamma": 10},
    "clg_vae": {"lambda_rec": 0.1},
    "cmcs_sp": {"beta": 1},
}
PAPER = {"extends": "controls", "reuse": [], "targets": TABLES, "hyperparameters": ONE_SETTING}


def as_claimed(run):
    """A world in which every claim holds."""
    ours = run.method.startswith("cmcs")
    alpha = 1000 if run.method == "cmcs_semi" else run.settings.get("alpha")  # as CMCS-SP's best
    score = (0.8 + alpha / 1e4 if ours else 0.3) + run.seed / 1000
    error = (10 if ours else 15 if run.method == "vae_maga" else 20) + run.seed / 100
    return dict.fromkeys(["beta_vae_score", "fvm", "mig", "dci"], score) | {
        "reconstruction": error,
        "reconstruction_pivot": error if ours else "no action",
        "unseen_distance": error / 100,
        "curve": [40, 30, 20, 10] if ours else [40, 20, 20, 20],
    }


@pytest.fixture
def study(study):
    """With blind predictors, as our own controls count only where they are known to be fitted."""

    def make(*arguments, **overlay):
        plan = study(*arguments, **overlay)
        errors = {"train": {"loss": 100, "squared": 25}}
        blind = {"blind_to": {"shape": errors}, "mean_image": errors, "least": 0}
        for pair in plan.splits():
            write_json(blind_file(plan, *pair), blind, version=1)
        return plan

    return make


def verdicts(plan):
    found = {}
    for finding in judge(plan, read_results(plan)):
        found.setdefault(finding.claim.key, set()).add(finding.verdict)
    return found


def changed(applies, **values):
    return lambda run: as_claimed(run) | (values if applies(run) else {})


def test_every_claim_can_be_supported(study):
    assert verdicts(study(as_claimed, **PAPER)) == {claim.key: {"supported"} for claim in CLAIMS}


def test_two_seeds_decide_nothing(study):
    found = verdicts(study(as_claimed, **PAPER, seeds=[1, 2]))
    assert found == {claim.key: {"inconclusive"} for claim in CLAIMS}


@pytest.mark.parametrize(
    ("applies", "values", "refuted"),
    [
        (
            lambda r: r.method == "vae_maga" and r.split == "r2e",
            {"reconstruction": 5},
            "r2e pivot both_tasks",
        ),
        (
            lambda r: r.method == "cmcs_sp" and r.split == "r2r",
            {"reconstruction": 25},
            "r2r both_tasks",
        ),
        (lambda r: r.method == "cmcs_gt", {"reconstruction_pivot": 99}, "pivot"),
        (lambda r: r.method == "vae_maga", {"reconstruction": 25}, "maga_generalises"),
        (lambda r: r.method == "autoencoder", {"reconstruction": 9}, "plain_autoencoder"),
        (
            lambda r: r.method == "cmcs_semi",
            {"beta_vae_score": 0.8, "fvm": 0.8, "mig": 0.8, "dci": 0.8},
            "semi_approaches_sp",
        ),
        (lambda r: r.method == "factor_vae", {"dci": 0.99}, "disentangles"),
        (lambda r: r.method == "clg_vae", {"reconstruction": 9}, "no_tradeoff"),
        (lambda r: r.method == "clg_vae", {"reconstruction": 9.5}, ""),
        (lambda r: r.method == "vae_maga", {"mig": 0.99}, "both_tasks"),
        (lambda r: r.method == "cmcs_gt", {"curve": [40, 10, 20, 30]}, "keeps_falling"),
        (lambda r: r.method == "beta_vae", {"curve": [40, 20, 19, 18]}, "keeps_falling"),
        (lambda r: r.method == "beta_vae", {"curve": [40, 20, 20, 19.5]}, ""),
        (lambda r: r.method == "beta_vae", {"unseen_distance": 0.01}, "unseen_codes"),
        (lambda r: r.method == "label_regression", {"mig": 0.99}, "conformal_map"),
        (lambda r: r.settings.get("reading") == "matched", {"mig": 0.99}, "conformal_map"),
        (lambda r: r.settings.get("reading") == "as_argued", {"mig": 0.99}, ""),
        (
            lambda r: r.method == "cmcs_gt" and r.settings["alpha"] == 1000,
            {"dci": 0.97},
            "sp_approaches_gt",
        ),
        (lambda r: r.method == "cmcs_gt" and r.settings["alpha"] == 1000, {"dci": 0.93}, ""),
        (lambda r: r.method == "groupified_vae", {"mig": 0.99}, "circle_methods"),
        (lambda r: r.settings.get("label_ratio") == 0.1, {"fvm": 0.8}, "few_labels"),
        (lambda r: r.settings.get("label_ratio") == 0.1, {"dci": 0.1}, ""),
        (lambda r: r.method == "cmcs_semi", {"fvm": 0.1}, "few_labels"),
        (lambda r: r.method == "cmcs_sp" and r.settings["alpha"] == 100, {"mig": 0.92}, "alpha"),
    ],
)
def test_one_fact_contradicts_its_own_claims_and_no_other(study, applies, values, refuted):
    found = verdicts(study(changed(applies, **values), **PAPER))
    assert {key for key, seen in found.items() if seen != {"supported"}} == set(refuted.split())
    assert all("contradicted" in found[key] for key in refuted.split())


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({"lambda_de": 0}, "not tested"),
        ({"lambda_de": 1}, "contradicted"),
        ({"lambda_de": 0, "spare": "pinned"}, "contradicted"),
    ],
)
def test_only_a_setting_trained_for_pivots_can_contradict_their_claim(study, settings, verdict):
    table = {"hyperparameters": {"cmcs_gt": settings, "cmcs_sp": settings}}
    far_off = changed(lambda run: run.method.startswith("cmcs"), reconstruction_pivot=999)
    plan = study(far_off, targets=["table1"], tables={"table1": table})
    assert verdicts(plan)["pivot"] == {verdict}
    pivot = next(each for each in judge(plan, read_results(plan)) if each.claim.key == "pivot")
    says_why = any(pivot.claim.admitted in remark for remark in pivot.remarks)
    assert says_why == (verdict == "not tested")


@pytest.mark.parametrize(
    ("settings", "choice"),
    [
        ({"lambda_de": [0, 1]}, {"select_by": "mig", "select_on": None}),
        ({"lambda_de": 0, "spare": ["free", "pinned"]}, {"rows_by": ["spare"]}),
    ],
)
def test_a_row_is_never_judged_on_pivots_at_a_setting_not_trained_for_them(study, settings, choice):
    def untrained(run):
        return run.settings.get("lambda_de") == 0 and run.settings["spare"] == "free"

    table = {"hyperparameters": {"cmcs_gt": settings, "cmcs_sp": settings}, **choice}
    ended = changed(untrained, reconstruction_pivot=999, mig=0.99)
    plan = study(ended, targets=["table1"], tables={"table1": table})
    assert verdicts(plan)["pivot"] == {"supported"}


def test_reconstruction_is_judged_at_the_setting_that_disentangles(study):
    def sharp(run):
        return run.method == "cmcs_gt" and run.settings["alpha"] == 1000

    assert verdicts(study(changed(sharp, reconstruction=50), **PAPER))["no_tradeoff"] == {
        "contradicted"
    }


def test_a_claim_is_not_tested_without_its_table_its_rivals_or_its_scores(study):
    alone = verdicts(study(as_claimed, targets=["table2"], methods=["cmcs_gt", "cmcs_sp"]))
    assert alone.pop("sp_approaches_gt") == {"supported"}
    assert all(seen == {"not tested"} for seen in alone.values())
    asked = {"metrics": {"names": ["mig"]}, "tables": {"table2": {"metrics": ["mig"]}}}
    only_mig = study(lambda run: {"mig": as_claimed(run)["mig"]}, targets=["table2"], **asked)
    assert verdicts(only_mig)["disentangles"] == {"not tested"}


def test_an_undefined_score_of_one_cmcs_method_withholds_support(study):
    outcome = changed(lambda run: run.method == "cmcs_sp", unseen_distance="the codes are constant")
    assert verdicts(study(outcome, **PAPER))["unseen_codes"] == {"inconclusive"}


def test_an_unfinished_baseline_withholds_support_and_marks_its_claims(study):
    plan = study(lambda run: None if run.method == "clg_vae" else as_claimed(run), True, **PAPER)
    headings = {finding.claim.key: finding.heading for finding in judge(plan, read_results(plan))}
    assert headings["disentangles"] == "dSprites: inconclusive (incomplete)"
    assert headings["r2e"] == "dSprites R2E: supported"


def test_a_table_can_ask_for_anothers_claims(study):
    def findings(**keys):
        extra = {
            "like": "table2",
            "select_on": "reported",
            "datasets": ["dsprites", "shapes3d"],
            **keys,
        }
        outcome = changed(lambda run: run.dataset == "shapes3d", mig=0.5)
        plan = study(outcome, targets=["table2", "extra"], tables={"extra": extra})
        return [
            each.heading
            for each in judge(plan, read_results(plan))
            if each.claim.key == "disentangles"
        ]

    assert findings() == ["dSprites: supported"]
    assert findings(claims_of="table2") == ["dSprites: supported", "3D Shapes: inconclusive"]


@pytest.mark.parametrize(("rows_by", "verdict"), [([], "supported"), (["step"], "contradicted")])
def test_a_reading_with_a_row_of_its_own_does_not_rescue_the_first(study, rows_by, verdict):
    table = {"rows_by": rows_by, "hyperparameters": {"cmcs_gt": {"step": ["grid", "factor"]}}}
    outcome = changed(
        lambda run: run.settings.get("step") == "grid" and run.method == "cmcs_gt", mig=0.1
    )
    plan = study(outcome, targets=["table2"], tables={"table2": table})
    assert verdicts(plan)["disentangles"] == {verdict}


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.key)
def test_a_claim_needs_the_runs_that_decide_it(study, claim):
    """With those runs alone, it gets the verdict of the whole study."""
    whole = study(lambda run: None, **PAPER)
    needed = Needs(whole).stages_of(claim.key)
    assert {whole.runs[name].method for name in needed} <= set(claim.methods)
    part = study(lambda run: as_claimed(run) if run.name in needed else None, partial=True, **PAPER)
    found = findings_of(part, read_results(part), claim)
    assert {(each.verdict, each.complete) for each in found} == {("supported", True)}


def test_a_claim_about_the_ends_of_a_range_needs_no_run_between_them(study):
    plan = study(lambda run: None, **PAPER)
    assert {run.settings["alpha"] for run in Needs(plan).to_train("alpha")} == {100, 1000}
    assert {run.split for run in Needs(plan).to_train("r2r")} == {"r2r"}

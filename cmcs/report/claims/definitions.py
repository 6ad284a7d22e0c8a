"""The paper's claims, each with the rule that decides it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from cmcs.metrics.catalogue import HEADLINE_METRICS
from cmcs.report.claims.comparisons import AnyOf, Beats, Comparison, Ends, KeepsFalling
from cmcs.report.claims.statistics import Check
from cmcs.report.grouping import Group
from cmcs.study.plan import Run

CMCS = ("cmcs_gt", "cmcs_sp")
GENERALISERS = ("beta_vae", "beta_tcvae", "vae_maga")
DISENTANGLERS = ("beta_vae", "beta_tcvae", "factor_vae", "clg_vae", "ada_gvae")
MATCHED = ("ablation_gl", "ablation_surjective", "label_regression")
ON_THE_CIRCLE = ("homomorphism_ae", "groupified_vae")
# The β-VAE score and FVM reach 100 for several methods, and then cannot rank them.
SCORES = ("mig", "dci")
ERROR = "reconstruction"
SCORE_MARGIN, ERROR_MARGIN, FALL_MARGIN = 0.05, 0.10, 0.05


@dataclass(frozen=True)
class Claim:
    """It needs every comparison. On each data set, its runs are those of the first of `tables`."""

    key: str
    statement: str
    rule: str
    tables: Sequence[str]
    methods: Sequence[str]
    comparisons: Sequence[Comparison]
    split: str | None = None
    rows_by: Sequence[str] = ()
    admits: Callable[[Run], bool] = lambda run: True  # whether its setting counts
    admitted: str = ""  # the settings that do, to say why a method is left out
    only_ends: bool = False  # it reads only the smallest and largest value of `rows_by`
    study: str = "paper"  # the shipped study that tests it


def _few_against_ada_gvae(metric: str) -> Comparison:
    def comparison(groups: list[Group]) -> Iterator[Check]:
        semi = [group for group in groups if group.method == "cmcs_semi"]
        fewest = sorted(semi, key=lambda group: group.fixed["label_ratio"])[:1]
        others = [group for group in groups if group.method != "cmcs_semi"]
        return Beats(["cmcs_semi"], ["ada_gvae"], metric, margin=SCORE_MARGIN)(fewest + others)

    return comparison


def _can_use_a_pivot(run: Run) -> bool:
    """Otherwise the decoder needs the spare dimensions, which no label moves."""
    if run.method not in CMCS:
        return True
    return bool(run.settings["lambda_de"] > 0 or run.settings["spare"] == "pinned")


def _generalises(split: str) -> Claim:
    return Claim(
        split,
        f"CMCS beats the baselines on {split.upper()}",
        "CMCS-GT and CMCS-SP each have a lower held-out error (autoencode) than every baseline.",
        ["table1"],
        CMCS + GENERALISERS,
        [Beats(CMCS, GENERALISERS, ERROR)],
        split=split,
    )


_ROBUST = ("beta_vae_score", "fvm", "mig")

CLAIMS = [
    _generalises("r2e"),
    _generalises("r2r"),
    Claim(
        "pivot",
        "Decoding from a pivot, given the test labels, CMCS beats the baselines",
        "CMCS's error from a pivot is lower than every baseline's autoencode error. This is not "
        "like for like: CMCS is given the test labels, and the baselines the test image. It "
        "goes without a CMCS method that has no setting trained for this: λ_de above zero, or "
        "pinned spare dimensions.",
        ["table1"],
        CMCS + GENERALISERS,
        [Beats(CMCS, GENERALISERS, "reconstruction_pivot", rival_metric=ERROR)],
        admits=_can_use_a_pivot,
        admitted="a setting trained for pivots",
    ),
    Claim(
        "maga_generalises",
        "VAE-MAGA improves generalisation",
        "VAE-MAGA has a lower held-out error (autoencode) than β-VAE and β-TCVAE.",
        ["table1"],
        GENERALISERS,
        [Beats(["vae_maga"], ["beta_vae", "beta_tcvae"], ERROR)],
    ),
    Claim(
        "disentangles",
        "CMCS disentangles better than the baselines",
        "CMCS-GT and CMCS-SP each have a higher MIG and DCI than every baseline. They train on "
        "labels, which the baselines do not see.",
        ["table2"],
        CMCS + DISENTANGLERS,
        [Beats(CMCS, DISENTANGLERS, metric) for metric in SCORES],
    ),
    Claim(
        "no_tradeoff",
        "It does so without losing reconstruction",
        "With every method's setting chosen on MIG, CMCS has the higher MIG, and an error less "
        f"than {ERROR_MARGIN:.0%} above every baseline's.",
        ["table2"],
        CMCS + DISENTANGLERS,
        [
            Beats(CMCS, DISENTANGLERS, "mig"),
            Beats(
                CMCS,
                DISENTANGLERS,
                ERROR,
                chosen_on="mig",
                rival_chosen_on="mig",
                margin_share=ERROR_MARGIN,
            ),
        ],
    ),
    Claim(
        "plain_autoencoder",
        "Nor does it lose reconstruction against a plain auto-encoder",
        f"With its setting chosen on MIG, CMCS's error is less than {ERROR_MARGIN:.0%} above that "
        "of the same networks with no other loss. This control is ours: the paper's baselines "
        "pay for their KL term.",
        ["autoencoder", "table2"],
        (*CMCS, "autoencoder"),
        [Beats(CMCS, ["autoencoder"], ERROR, chosen_on="mig", margin_share=ERROR_MARGIN)],
        study="controls",
    ),
    Claim(
        "both_tasks",
        "The same runs gain on both tasks",
        "The CMCS runs chosen on held-out error have both a lower held-out error and a higher MIG "
        "than every baseline's best setting for each.",
        ["table1"],
        CMCS + GENERALISERS,
        [Beats(CMCS, GENERALISERS, metric, chosen_on=ERROR) for metric in (ERROR, "mig")],
    ),
    Claim(
        "keeps_falling",
        "Its held-out error keeps falling, while the baselines' does not",
        "From the second quarter of training to the last, CMCS's held-out error falls, and every "
        f"baseline's rises or falls by less than {FALL_MARGIN:.0%}. The paper says this of the "
        "baselines on dSprites and 3D Shapes.",
        ["table1"],
        CMCS + GENERALISERS,
        [KeepsFalling(CMCS, GENERALISERS, FALL_MARGIN)],
    ),
    Claim(
        "unseen_codes",
        "Unseen codes land nearer where they are expected",
        "With every method's setting chosen on held-out error, the distance is lower for CMCS than "
        "for every baseline.",
        ["table1"],
        CMCS + GENERALISERS,
        [Beats(CMCS, GENERALISERS, "unseen_distance", chosen_on=ERROR, rival_chosen_on=ERROR)],
    ),
    Claim(
        "conformal_map",
        "The conformal map beats the matched ablations and the control",
        "CMCS-GT has a higher MIG and DCI than matched GL(n), the matched surjective map and label "
        "regression. The ablations as argued take another step, and do not count.",
        ["table3", "control"],
        ("cmcs_gt", *MATCHED),
        [Beats(["cmcs_gt"], MATCHED, metric) for metric in SCORES],
        rows_by=["reading"],
        admits=lambda run: run.settings.get("reading") != "as_argued",
        admitted="the matched reading",
        study="controls",
    ),
    Claim(
        "sp_approaches_gt",
        "CMCS-SP approaches CMCS-GT",
        f"CMCS-SP's MIG and DCI are less than {100 * SCORE_MARGIN:g} points below CMCS-GT's.",
        ["table2"],
        CMCS,
        [Beats(["cmcs_sp"], ["cmcs_gt"], metric, margin=SCORE_MARGIN) for metric in SCORES],
    ),
    Claim(
        "semi_approaches_sp",
        "CMCS-semi approaches CMCS-SP",
        f"CMCS-semi is less than {100 * SCORE_MARGIN:g} points below CMCS-SP on at least one of "
        "the four scores, as the paper says this of “some metrics”. The most favourable is shown.",
        ["table2"],
        ("cmcs_semi", "cmcs_sp"),
        [
            AnyOf(
                [
                    Beats(["cmcs_semi"], ["cmcs_sp"], metric, margin=SCORE_MARGIN)
                    for metric in HEADLINE_METRICS
                ]
            )
        ],
    ),
    Claim(
        "circle_methods",
        "It beats the other methods built on the circle",
        "CMCS-SP has a higher MIG and DCI than the homomorphism autoencoder and Groupified-VAE.",
        ["table6"],
        ("cmcs_sp", *ON_THE_CIRCLE),
        [Beats(["cmcs_sp"], ON_THE_CIRCLE, metric) for metric in SCORES],
    ),
    Claim(
        "few_labels",
        "Few labels suffice",
        f"With the smallest share of labels, CMCS-semi is less than {100 * SCORE_MARGIN:g} points "
        "below both itself with the largest share and Ada-GVAE, on the β-VAE score, FVM and MIG. "
        "The paper excepts DCI.",
        ["table7"],
        ("cmcs_semi", "ada_gvae"),
        [Ends(["cmcs_semi"], "label_ratio", metric, "smallest", SCORE_MARGIN) for metric in _ROBUST]
        + [_few_against_ada_gvae(metric) for metric in _ROBUST],
        rows_by=["label_ratio"],
        only_ends=True,
    ),
    Claim(
        "alpha",
        "Scores rise with α",
        "CMCS-GT and CMCS-SP each have a higher MIG and DCI at their largest α than at their "
        "smallest.",
        ["table5"],
        CMCS,
        [Ends(CMCS, "alpha", metric, "largest") for metric in SCORES],
        rows_by=["alpha"],
        only_ends=True,
    ),
]

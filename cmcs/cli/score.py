"""`cmcs score`: the metrics, for any model's codes."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cmcs.errors import CmcsError

if TYPE_CHECKING:
    from cmcs.metrics import Scores


def score(
    codes: Annotated[Path, Argument(help="Rows × dimensions: npy, npz, CSV or TSV.")],
    factors: Annotated[Path, Argument(help="Rows × factors, in the same order of rows.")],
    metrics: Annotated[
        str | None, Option(metavar="A,B", help="Compute only these, such as mig,dci.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print names and numbers as JSON.")] = False,
    angles: Annotated[
        bool, Option("--angles", help="The codes are angles in radians: add circular scores.")
    ] = False,
    cyclic: Annotated[
        list[str] | None,
        Option(metavar="FACTOR", help="With --angles: a factor that wraps round. Repeatable."),
    ] = None,
    discrete: Annotated[
        bool, Option("--discrete", help="The codes are categories (changes InfoMEC).")
    ] = False,
    bins: Annotated[
        int | None, Option(help="Cut each continuous factor into this many levels.")
    ] = None,
    protocol: Annotated[str, Option(help="Sample sizes: standard or authors.")] = "standard",
    seed: Annotated[int, Option(help="Seeds every draw.")] = 0,
    heatmap: Annotated[
        Path | None, Option(help="Draw DCI's importance matrix to this png, pdf or svg file.")
    ] = None,
) -> None:
    """Score how well any model's codes disentangle known factors."""
    from cmcs import metrics as library
    from cmcs.inputs.frames import row_order_notes
    from cmcs.inputs.score_files import read_codes, read_factors
    from cmcs.metrics import progress
    from cmcs.metrics.catalogue import known
    from cmcs.settings import validate

    settings = validate(library.MetricSettings, {"protocol": protocol.lower(), "seed": seed})
    names = None if metrics is None else known(metrics)
    if heatmap:
        from cmcs.report.figures.heatmap import SUFFIXES, save_heatmap

        if heatmap.suffix.lower() not in SUFFIXES:
            raise CmcsError(f"{heatmap}: a heat map's name must end in {', '.join(SUFFIXES)}.")
        names = names and [*names, "dci"]

    code_table, factor_table = read_codes(codes), read_factors(factors)
    order_notes = row_order_notes(code_table.row_names, factor_table.row_names)
    with progress.shown():
        scores = library.score(
            code_table.values,
            factor_table.values,
            metrics=names,
            factor_names=factor_table.names,
            angles=angles,
            code_sd=code_table.code_sd,
            settings=settings,
            discrete=discrete,
            bins=bins,
            cyclic=cyclic or (),
        )
    typer.echo(json.dumps(dict(scores), indent=1) if as_json else _table(scores))
    reasons = [f"{name} is undefined: {why}." for name, why in scores.undefined.items()]
    for line in [*reasons, *code_table.notes, *factor_table.notes, *order_notes, *scores.notes]:
        typer.echo(line, err=True)

    if heatmap:
        if scores.importance is None:
            raise CmcsError(f"there is no heat map to draw: {scores.undefined['dci']}.")
        save_heatmap(heatmap, scores.importance, factor_table.names, code_table.names)


def _table(scores: "Scores") -> str:
    from cmcs.metrics import METRICS

    headings = {
        "reference": "Reference metrics (× 100, higher is better)",
        "enriched": "Zhang and Sugiyama's metrics (exp(−q) × 100, higher is better)",
        "consistency": "Consistency (0 is perfect)",
    }
    shown = [name for name in METRICS if name in scores or name in scores.undefined]
    width = max(map(len, shown))
    sections: dict[str, list[str]] = {}
    for name in shown:
        info = METRICS[name]
        value = "undefined"
        if name in scores:
            value = f"{100 * scores[name]:.2f}" if info.percent else f"{scores[name]:.3f}"
        lines = sections.setdefault(info.family, [headings[info.family]])
        lines.append(f"  {name:<{width}}  {value:>9}  {info.title}")
    return "\n\n".join("\n".join(lines) for lines in sections.values())

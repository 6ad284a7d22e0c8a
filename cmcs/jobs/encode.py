"""The rule `encode`: weights and images become codes, errors and pictures."""

import math

import numpy as np

from cmcs.evaluation.evaluate import Evaluation, evaluate
from cmcs.evaluation.trained import load_model
from cmcs.files import write_arrays
from cmcs.inputs.codes import LARGEST_CODE
from cmcs.jobs.job import locked
from cmcs.jobs.train import claim_device, open_data
from cmcs.study.paths import RunFolder
from cmcs.study.plan import Plan
from cmcs.study.results import CODES_FORMAT, PICTURES_FORMAT


def encode_run(plan: Plan, name: str) -> None:
    with locked(plan, name) as folder:
        _encode(folder)


def _encode(folder: RunFolder) -> None:
    plan, run = folder.plan, folder.run
    source = plan.methods[run.method].source
    # The plan's copy of a user's method is executed, never one that came with reused weights.
    model, record = load_model(folder.weights, source.model_dump() if source else None)
    divergence, result = record["history"]["divergence"], Evaluation()
    if not divergence:
        with claim_device(plan) as device:
            dataset, split = open_data(plan, run)
            result = evaluate(model.to(device), dataset, split, plan.config.evaluation, run.seed)
        if _has_run_away(result):
            divergence = f"the trained model's output is not finite, or is beyond {LARGEST_CODE:g}"
            result = Evaluation()
    header = {
        "divergence": divergence,
        "history": record["history"],
        "provenance": record["provenance"],
        "values": result.values,
        "undefined": result.undefined,
        "blocks": model.blocks(),
    }
    write_arrays(
        folder.own(folder.pictures), result.pictures, version=PICTURES_FORMAT, compress=True
    )
    write_arrays(folder.own(folder.codes), result.table, header, version=CODES_FORMAT)


def _has_run_away(result: Evaluation) -> bool:
    codes = [array for array in result.table.values() if array.dtype.kind == "f"]
    in_range = all((np.abs(array) <= LARGEST_CODE).all() for array in codes)
    return not (in_range and all(map(math.isfinite, result.values.values())))

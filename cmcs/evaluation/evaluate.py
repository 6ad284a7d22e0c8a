"""Everything that needs both the model and the images. All later stages work from its output."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch

from cmcs.data import Dataset, Split
from cmcs.data.samplers import HIDDEN, Pool, Singles
from cmcs.evaluation.passes import Reader, device_of, render, sample, traverse
from cmcs.evaluation.recombination import parallelograms
from cmcs.evaluation.settings import EvaluationSettings
from cmcs.methods.base import Method

ERROR_ROWS = 10_000
CURVE_ROWS = 512
MEAN_IMAGE_ROWS = 2000
CIRCLE_ROWS = 1000
WORST = 10
FRAMES = 10
TRAVERSAL_CANDIDATES = 8


@dataclass
class Evaluation:
    """`table` is the code table, and `pictures` the arrays that figures are drawn from."""

    table: dict[str, np.ndarray] = field(default_factory=dict)
    pictures: dict[str, np.ndarray] = field(default_factory=dict)
    values: dict[str, float] = field(default_factory=dict)
    undefined: dict[str, str] = field(default_factory=dict)


def error_curve(dataset: Dataset, split: Split) -> Callable[[Method], dict[str, float]]:
    """The callback for training: the error on a fixed sample of each side of the split."""
    sides = {
        "train": sample(split.train, CURVE_ROWS),
        "held_out": sample(split.held_out, CURVE_ROWS),
    }

    def measure(model: Method) -> dict[str, float]:
        reader = Reader(model, dataset.pixels)
        return {
            side: float(reader.errors(rows).mean()) for side, rows in sides.items() if len(rows)
        }

    return measure


def evaluate(
    model: Method, dataset: Dataset, split: Split, settings: EvaluationSettings, seed: int
) -> Evaluation:
    reader, result = Reader(model.eval(), dataset.pixels), Evaluation()
    labelled = split.train[dataset.ranks[split.train, 0] != HIDDEN]
    rows = sample(labelled, settings.rows)
    result.table = reader.readouts(rows) | {
        "rows": rows.astype(np.int32),
        "factors": dataset.ranks[rows].astype(np.int16),
        "factor_names": np.array(dataset.factor_names),
    }
    codes = result.table["codes"]

    positions = sample(np.arange(len(rows)), ERROR_ROWS)
    error = float(reader.errors(rows[positions], codes[positions]).mean())
    result.values = {
        "reconstruction": error,
        "reconstruction_train": error,
        "reconstruction_mean_image": _mean_image_error(reader, sample(rows, MEAN_IMAGE_ROWS)),
    }
    if "predicted_labels" in result.table:
        pool = Pool(dataset.ranks[split.train], model.task.factor_sizes, seed)
        _add_label_accuracy(result, model, pool, split.train.searchsorted(rows))

    shown = _clearest(dataset.pixels, rows)
    on_circle = sample(np.arange(len(rows)), CIRCLE_ROWS)
    result.pictures = {
        "traversal_image": dataset.pixels[rows[shown]],
        "traversal": traverse(model, codes[shown], FRAMES),
        "sample_codes": codes[on_circle],
        "sample_factors": result.table["factors"][on_circle],
    }
    if len(split.held_out):
        held_out = sample(split.held_out, settings.rows)
        _add_held_out_errors(result, reader, dataset.ranks, held_out, seed)
        _add_recombination(result, reader, dataset.ranks, split)
    return result


def _clearest(pixels: np.ndarray, rows: np.ndarray) -> int:
    """The position of a row to traverse, the same for every method.

    Of a few candidates it has the strongest edges, so that no object hides in its background.
    """
    candidates = sample(np.arange(len(rows)), TRAVERSAL_CANDIDATES)
    edges = np.square(np.diff(pixels[rows[candidates]].astype(float), axis=2)).sum((1, 2, 3))
    return int(candidates[edges.argmax()])


def _mean_image_error(reader: Reader, rows: np.ndarray) -> float:
    """What a model that has learned nothing scores."""
    images = reader.images(rows)
    logits = torch.logit(images.mean(0), eps=1e-6).expand_as(images)
    return float(reader.model.task.error(logits, images).mean())


def _add_label_accuracy(
    result: Evaluation, model: Method, pool: Pool, positions: np.ndarray
) -> None:
    """The share of labels read correctly, on the rows whose labels were hidden if there are any."""
    correct = result.table.pop("predicted_labels") == result.table["factors"]
    sampler = model.sampler()
    if isinstance(sampler, Singles):
        hidden = sampler.revealed(pool)[positions, 0] == HIDDEN
        correct = correct[hidden] if hidden.any() else correct
    result.values["label_accuracy"] = float(correct.mean())


def _add_held_out_errors(
    result: Evaluation, reader: Reader, ranks: np.ndarray, rows: np.ndarray, seed: int
) -> None:
    """`autoencode` encodes the image. `pivot` moves one training image's code by the labels."""
    model, codes = reader.model, reader.codes(rows)
    errors = reader.errors(rows, codes)
    worst = np.argsort(-errors, kind="stable")[:WORST]
    result.values["reconstruction"] = float(errors.mean())
    result.pictures |= {
        "worst_images": reader.pixels[rows[worst]],
        "worst_reconstructions": render(model, codes[worst]),
        "worst_errors": errors[worst],
    }
    if not model.has_action:
        result.undefined["reconstruction_pivot"] = "the method has no group action on labels"
        return
    pivot = np.random.default_rng([seed, 2]).integers(len(result.table["codes"]))
    steps = torch.tensor(ranks[rows] - result.table["factors"][pivot], dtype=torch.int64)
    start = torch.tensor(result.table["codes"][pivot]).expand(len(rows), -1)
    with torch.no_grad():
        moved = model.act(start.to(device_of(model)), steps.to(device_of(model))).cpu().numpy()
    result.values["reconstruction_pivot"] = float(reader.errors(rows, moved).mean())


def _add_recombination(result: Evaluation, reader: Reader, ranks: np.ndarray, split: Split) -> None:
    """The distance from the expected code, in units of the typical distance between two codes."""
    found = parallelograms(reader, ranks, split.train, split.held_out)
    typical = np.sqrt(2 * result.table["codes"].var(0, dtype=np.float64).sum())
    if not found or not typical:
        reason = (
            "the codes are constant" if found else "no training rows recombine to a held-out one"
        )
        result.undefined["unseen_distance"] = reason
        return
    distances = np.array([np.linalg.norm(each.unseen - each.expected) for each in found])
    result.values["unseen_distance"] = float(distances.mean() / typical)
    result.pictures |= {f"recombination_{name}": array for name, array in vars(found[0]).items()}

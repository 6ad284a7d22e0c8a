"""CPU seconds until β-VAE has fitted its data: our loop with SOAP, and a plain one with Adam.

Both start from the same weights of the same network, under the same kind of schedule. A model is
fitted when its training error is below the limit that the tables use. Measuring it is not timed.
"""

import argparse
import json
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from itertools import islice

import baseline
import numpy as np
import torch
from memory import heap_mb
from torch import nn
from torch.utils.data import DataLoader

import cmcs
from cmcs.data import Dataset
from cmcs.data.samplers import Pool
from cmcs.evaluation.blind import blind_errors
from cmcs.evaluation.passes import Reader, sample
from cmcs.methods import Method, Task
from cmcs.methods.vae import BetaVAE
from cmcs.networks import Architecture
from cmcs.training import devices
from cmcs.training.feed import Feed
from cmcs.training.recipe import Recipe
from cmcs.training.step import Step

CPU = torch.device("cpu")
SCORED_ROWS = 2000
CHECKS = 40  # of the error, in a whole schedule
LONGEST = 15  # the plain loop stops at this many times our seconds
PLAIN_RATES = (1e-3, 2e-3, 4e-3)


@dataclass(frozen=True)
class Case:
    """`plain` is about as long as Adam needs to fit. Its rate is the best of `--choose-rate`."""

    latent_dim: int
    ours: Recipe
    plain: Recipe


def _recipe(network: str, optimiser: str, steps: int, batch_size: int, lr: float) -> Recipe:
    values = {"network": network, "optimiser": optimiser, "schedule": "trapezoid"}
    return Recipe.model_validate(values | {"steps": steps, "batch_size": batch_size, "lr": lr})


CASES = {
    "dsprites_replica": Case(
        latent_dim=10,
        ours=_recipe("small", "soap", 700, 128, 4e-3),
        plain=_recipe("small", "adam", 20_000, 64, 2e-3),
    ),
    "shapes3d_replica": Case(
        latent_dim=6,
        ours=_recipe("paper", "soap", 1800, 64, 8e-3),
        plain=_recipe("paper", "adam", 18_000, 32, 2e-3),
    ),
}


@dataclass(frozen=True)
class Outcome:
    fitted: bool
    seconds: float
    steps: int
    error: float
    heap_mb: float


def our_model(data: Dataset, recipe: Recipe, latent_dim: int, seed: int) -> Method:
    grey = data.pixels.shape[-1] == 1
    networks = Architecture(recipe.network, data.pixels.shape[1:], sparse_images=grey)
    task = Task(networks, latent_dim, data.factor_sizes, len(data), "bce" if grey else "mse")
    torch.manual_seed(seed)
    return BetaVAE(BetaVAE.Settings(), task)


def our_steps(model: Method, data: Dataset, recipe: Recipe, seed: int) -> Iterator[None]:
    devices.tune_cpu()
    draw = model.sampler().over(Pool(data.ranks, data.factor_sizes, seed))
    rows = np.arange(len(data))
    feed = Feed(data.pixels, rows, draw, batch_size=recipe.batch_size, seed=seed, device=CPU)
    step = Step(model, recipe, CPU)
    for number in range(recipe.steps):
        step(*feed[number], number)
        yield


def plain_steps(plain: nn.Module, data: Dataset, recipe: Recipe) -> Iterator[None]:
    # Without this, Adam's moments for dead units would slow the plain loop on many processors.
    torch.set_flush_denormal(True)
    optimiser = torch.optim.Adam(plain.parameters())
    rows = baseline.Images(data.pixels, np.array(data.ranks))
    loader = DataLoader(rows, batch_size=recipe.batch_size, shuffle=True, drop_last=True)
    number = 0
    while True:
        for images, labels in loader:
            optimiser.param_groups[0]["lr"] = recipe.rate(number)
            baseline.descend(plain, optimiser, images, labels)
            number += 1
            yield


@torch.no_grad()
def copy_weights(source: nn.Module, target: nn.Module) -> None:
    for original, copy in zip(source.parameters(), target.parameters(), strict=True):
        copy.copy_(original)


def train(name: str, recipe: Recipe, seed: int, limit: float, most_seconds: float) -> Outcome:
    """By our loop for a recipe with SOAP, and by the plain one for a recipe with Adam."""
    torch.set_num_threads(1)
    data, latent_dim = cmcs.open_dataset(name), CASES[name].latent_dim
    model = trained = our_model(data, recipe, latent_dim, seed)
    if recipe.optimiser == "soap":
        steps = our_steps(model, data, recipe, seed)
    else:
        trained = baseline.BetaVAE(recipe.network, data.pixels.shape[1:], (), latent_dim)
        copy_weights(model, trained)
        steps = plain_steps(trained, data, recipe)

    seconds, done = 0.0, 0
    while True:
        count = min(max(1, recipe.steps // CHECKS), recipe.steps - done)
        started = time.process_time()
        done += len(list(islice(steps, count)))
        seconds += time.process_time() - started
        copy_weights(trained, model)
        error = training_error(model, data, limit)
        if error < limit or done == recipe.steps or seconds > most_seconds:
            return Outcome(error < limit, seconds, done, error, heap_mb())


def training_error(model: Method, data: Dataset, limit: float) -> float:
    """A tenth of the rows is enough to tell a model that is still far from the limit."""
    reader = Reader(model.eval(), data.pixels)
    for count in (SCORED_ROWS // 10, SCORED_ROWS):
        error = float(reader.errors(sample(np.arange(len(data)), count)).loss.mean())
        if limit and error > 1.2 * limit:
            break
    model.train()
    return error


def apart(*arguments: object) -> Outcome:
    """`train` in a new process, as our loop tunes the process that it runs in."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(train, *arguments).result()


def report(name: str, loop: str, outcome: Outcome, **more: object) -> None:
    print(json.dumps({"data": name, "loop": loop, **more, **asdict(outcome)}), flush=True)


def compare(name: str, seed: int) -> None:
    data, case = cmcs.open_dataset(name), CASES[name]
    loss = "bce" if data.pixels.shape[-1] == 1 else "mse"
    limit = blind_errors(data, data.split("full"), loss).fitted_below
    ours = apart(name, case.ours, seed, limit, np.inf)
    report(name, "ours", ours, limit=limit)
    if not ours.fitted:
        raise SystemExit(f"Our loop did not fit {name}, so there is no ratio.")
    plain = apart(name, case.plain, seed, limit, LONGEST * ours.seconds)
    report(name, "plain", plain, limit=limit)
    bound = "" if plain.fitted else "more than "
    print(f"{name}: {bound}{plain.seconds / ours.seconds:.1f} times as fast", flush=True)


def choose_rate(name: str, seed: int) -> None:
    plain = CASES[name].plain
    for rate in PLAIN_RATES:
        # In a shorter run, no rate gets past drawing each sprite as a blob.
        short = plain.model_copy(update={"lr": rate, "steps": plain.steps // 5})
        report(name, "plain", apart(name, short, seed, 0, np.inf), lr=rate)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", choices=CASES, action="append", help="by default, both")
    parser.add_argument("--seed", type=int, default=3, help="the tuning used 1 and 2")
    parser.add_argument("--choose-rate", action="store_true", help="short runs of the plain loop")
    args = parser.parse_args()
    for name in args.data or CASES:
        (choose_rate if args.choose_rate else compare)(name, args.seed)


if __name__ == "__main__":
    main()

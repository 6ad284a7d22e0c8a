"""Is it the classifier's early mistakes that hold CMCS-SP back on dSprites R2R?

    python benchmarks/sp_blame.py DATA RUN

DATA is the prepared folder, and RUN the folder of a finished CMCS-SP run. The run's first steps are
repeated, with its finished classifier in place from the start. It prints the term `symmetry` over
the last of those steps, to compare with the histories of that run and of CMCS-GT's.
"""

import argparse
from pathlib import Path

import torch

import cmcs
from cmcs.data import read_split
from cmcs.data.samplers import Pool
from cmcs.files import read_json
from cmcs.jobs.train import SETTINGS_FORMAT
from cmcs.training import devices
from cmcs.training.feed import Feed
from cmcs.training.recipe import Recipe
from cmcs.training.step import Step

AVERAGED_STEPS = 80  # the logging interval of an 8,000-step run


def symmetry_with_a_ready_classifier(data_folder: Path, run_folder: Path, steps: int) -> float:
    run = read_json(run_folder / "settings.json", version=SETTINGS_FORMAT)
    recipe, seed = Recipe(**run["recipe"]), run["seed"]
    data, finished = cmcs.open_dataset(data_folder), cmcs.load_run(run_folder).model
    rows = read_split(data_folder / "splits" / f"r2r-{run['split_identity']}.npz").train
    device = devices.first("cpu", threads=1)
    torch.manual_seed(seed)
    model = type(finished)(finished.settings, finished.task)
    model.extractor = finished.get_submodule("extractor").requires_grad_(False)
    draw = model.sampler().over(Pool(data.ranks[rows], data.factor_sizes, seed))
    feed = Feed(data.pixels, rows, draw, batch_size=recipe.batch_size, seed=seed, device=device)
    step = Step(model, recipe, device)
    terms = torch.stack([step(*feed[number], number) for number in range(steps)])
    return float(terms[-AVERAGED_STEPS:, step.term_names.index("symmetry")].mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--steps", type=int, default=2880)
    arguments = parser.parse_args()
    print(round(symmetry_with_a_ready_classifier(arguments.data, arguments.run, arguments.steps)))

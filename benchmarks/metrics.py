"""Time every metric on one dSprites-sized run (737,280 rows, 10 dimensions), in CPU seconds."""

import argparse
import resource
import time

import numpy as np
from synthetic_codes import DSPRITES, grid, trained_looking_codes

from cmcs.metrics import METRICS, MetricSettings, score

SEPARATELY = [
    "beta_vae_score",
    "fvm",
    "mig",
    "sap",
    "dci",
    "infom",
    "infoe",
    "product_max",
    "constancy_max",
    "left_inverse_max",
    "contraction_max",
    "consistency",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--angles", action="store_true", help="add the circular scores")
    parser.add_argument("--dimensions", type=int, help="mix into this many, on 20,000 of the rows")
    options = parser.parse_args()
    angles = options.angles

    factors = grid(DSPRITES)
    codes = trained_looking_codes(factors)
    if options.dimensions:
        rng = np.random.default_rng(0)
        rows = rng.choice(len(codes), 20_000, replace=False)
        codes, factors = codes[rows] @ rng.normal(size=(10, options.dimensions)), factors[rows]
        codes += rng.normal(0, 0.1, codes.shape)
    if angles:
        # Turned so that codes lie on the cut: no circular score can reuse a plain one.
        codes = np.mod(2 * np.arctan(codes), 2 * np.pi) - np.pi
    # Load the libraries, and compile on a first run.
    tiny = MetricSettings(train_draws=50, test_draws=20)
    few = slice(None, None, len(codes) // 147)
    score(codes[few, :10], factors[few], angles=angles, settings=tiny)

    def timed(label: str, names: list[str] | None) -> None:
        start = time.process_time()
        score(codes, factors, metrics=names, angles=angles)
        print(f"{label:<28}{time.process_time() - start:6.1f} s", flush=True)

    print(f"Synthetic codes, {len(codes):,} × {codes.shape[1]}; CPU seconds")
    for name in SEPARATELY:
        timed(METRICS[name].title.removesuffix(", max"), [name])
    if not options.dimensions:  # wide codes take too long to score twice
        timed("All metrics together", None)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{'Peak memory of the process':<28}{peak:6.0f} MB")


if __name__ == "__main__":
    main()

"""Time every metric on one dSprites-sized run (737,280 rows, 10 dimensions), on one core."""

import argparse
import resource
import time

import numpy as np
from synthetic_codes import DSPRITES, grid, trained_looking_codes
from threadpoolctl import threadpool_limits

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
    angles = parser.parse_args().angles

    factors = grid(DSPRITES)
    codes = trained_looking_codes(factors)
    if angles:
        # Turned so that codes lie on the cut: no circular score can reuse a plain one.
        codes = np.mod(2 * np.arctan(codes), 2 * np.pi) - np.pi
    # Load the libraries, and compile on a first run.
    tiny = MetricSettings(train_draws=50, test_draws=20)
    score(codes[::4999], factors[::4999], angles=angles, settings=tiny)

    def timed(label: str, names: list[str] | None) -> None:
        start = time.process_time()
        score(codes, factors, metrics=names, angles=angles)
        print(f"{label:<28}{time.process_time() - start:6.1f} s", flush=True)

    print(f"Synthetic codes, {len(codes):,} × {codes.shape[1]}; CPU time on one core")
    with threadpool_limits(1):
        for name in SEPARATELY:
            timed(METRICS[name].title.removesuffix(", max"), [name])
        timed("All metrics together", None)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{'Peak memory of the process':<28}{peak:6.0f} MB")


if __name__ == "__main__":
    main()

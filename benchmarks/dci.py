"""Time our DCI and scikit-learn's on the same rows, on one core, and compare their scores."""

import argparse
import os
import time
from pathlib import Path

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier
from synthetic_codes import DSPRITES, grid, trained_looking_codes
from threadpoolctl import threadpool_limits

from cmcs.metrics.dci.measures import dci_of, summarise
from cmcs.metrics.scores import Measured


def reference(
    codes: np.ndarray, factors: np.ndarray, test_codes: np.ndarray, test_factors: np.ndarray
) -> Measured:
    importance, accuracy = [], []
    for levels, test_levels in zip(factors.T, test_factors.T, strict=True):
        model = GradientBoostingClassifier(random_state=0).fit(codes, levels)
        importance.append(model.feature_importances_)
        accuracy.append(model.score(test_codes, test_levels))
    return summarise(np.transpose(importance), float(np.mean(accuracy)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10_000, help="training draws")
    parser.add_argument("--table", type=Path, help="an npz of `codes` and `factors` to use instead")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"

    if options.table:
        with np.load(options.table) as table:
            codes, factors = table["codes"], table["factors"]
        factors = factors[:, np.ptp(factors, axis=0) > 0]
    else:
        factors = grid(DSPRITES)
        codes = trained_looking_codes(factors)
    rng = np.random.default_rng(0)
    train, test = (rng.integers(len(codes), size=n) for n in (options.draws, options.draws // 2))
    rows = codes[train], factors[train], codes[test], factors[test]
    print(
        f"DCI of {options.table or 'synthetic codes'}: {len(train):,} and {len(test):,} draws, "
        f"{codes.shape[1]} dimensions, {sum(len(np.unique(y)) for y in factors.T)} classes"
    )
    dci_of(*(part[:50] for part in rows))  # compiles, on a first run

    names = ["dci", "dci_completeness", "dci_informativeness"]
    print(f"{'':<14}{'CPU seconds':>12}" + "".join(f"{name:>21}" for name in names))
    results = []
    for label, method in [("cmcs", dci_of), ("scikit-learn", reference)]:
        with threadpool_limits(1):
            start = time.process_time()
            values = method(*rows).values
            seconds = time.process_time() - start
        results.append((seconds, np.array([values[name] for name in names])))
        cells = "".join(f"{values[name]:21.4f}" for name in names)
        print(f"{label:<14}{seconds:12.2f}{cells}", flush=True)
    (our_time, ours), (their_time, theirs) = results
    print(
        f"Ratio: {their_time / our_time:.1f} times faster. "
        f"Largest difference in a score: {np.abs(ours - theirs).max():.4f}."
    )


if __name__ == "__main__":
    main()

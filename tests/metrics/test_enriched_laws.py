"""The poster's laws for maps in series and in parallel, as bounds on the worst-case metrics."""

import numpy as np
import pytest

from cmcs.metrics import MetricSettings, score

FACTORS = np.array(list(np.ndindex(3, 3)))


def raw(metric, codes, factors):
    blocks = [[k] for k in range(factors.shape[1])]
    settings = MetricSettings(rescale=False)
    return -np.log(
        score(codes, factors, metrics=[metric], blocks=blocks, settings=settings)[metric]
    )


def encoder(rng):
    return FACTORS / 2 + rng.normal(0, 0.2, FACTORS.shape)


@pytest.mark.parametrize("seed", range(5))
def test_in_series_distances_add_unless_the_second_map_stretches(seed):
    codes = encoder(np.random.default_rng(seed))
    before = raw("product_max", codes, FACTORS)
    # Within 0.05 of the sine, which acts on each block alone and stretches no distance.
    then = np.sin(codes) + 0.05 * np.cos(9 * codes[:, ::-1])
    assert raw("product_max", then, FACTORS) <= before + 0.05
    assert raw("product_max", 3 * codes, FACTORS) == pytest.approx(3 * before)


@pytest.mark.parametrize("seed", range(5))
def test_in_parallel_distances_add(seed):
    rng = np.random.default_rng(seed)
    first, second = encoder(rng), encoder(rng)
    left, right = np.transpose(list(np.ndindex(9, 9)))
    apart = [raw("left_inverse_max", codes, FACTORS) for codes in (first, second)]
    codes, factors = np.c_[first[left], second[right]], np.c_[FACTORS[left], FACTORS[right]]
    assert max(apart) < raw("left_inverse_max", codes, factors) <= sum(apart)

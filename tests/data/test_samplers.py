from types import SimpleNamespace

import numpy as np
import pytest

from cmcs import CmcsError
from cmcs.data.neighbours import Grid, Pairs, Sequences
from cmcs.data.samplers import HIDDEN, Pool, Singles

SIZES = (3, 1, 6, 25)
GRID = np.indices(SIZES, dtype=np.int16).reshape(4, -1).T
HELD_OUT = (GRID[:, 0] == 0) & (GRID[:, 3] >= 12)
SCATTERED = np.random.default_rng(0).permutation(GRID)
POOLS = {
    "full": GRID,
    "split": GRID[~HELD_OUT],
    "sparse": SCATTERED[:30],
    "repeated": np.concatenate([SCATTERED[:200], SCATTERED[:50], SCATTERED[:50]]),
}
SAMPLERS = [Singles(), Singles(labels=True), Singles(labels=0.5), Pairs(), Sequences()]


def draw(sampler, ranks, count=5000, sizes=SIZES):
    return sampler.over(Pool(ranks, sizes, seed=1))(np.random.default_rng(0), count)


def info(rows=450, unlabelled_rows=0, factor_sizes=SIZES, train_rows=None):
    splits = {"mine": SimpleNamespace(train_rows=train_rows or rows)}
    return SimpleNamespace(
        rows=rows, unlabelled_rows=unlabelled_rows, factor_sizes=factor_sizes, splits=splits
    )


@pytest.mark.parametrize("sampler", SAMPLERS, ids=repr)
@pytest.mark.parametrize("pool", POOLS)
def test_every_view_reaches_every_training_row_and_no_other(sampler, pool):
    positions = draw(sampler, POOLS[pool], count=8000).positions
    for view in positions.reshape(8000, -1).T:
        assert set(view) == set(range(len(POOLS[pool])))


@pytest.mark.parametrize("sampler", SAMPLERS, ids=repr)
def test_a_draw_depends_on_its_generator_alone(sampler):
    drawer = sampler.over(Pool(POOLS["split"], SIZES, seed=1))
    first, other, again = (drawer(np.random.default_rng(seed), 50) for seed in (0, 1, 0))
    assert all(map(np.array_equal, first, again))
    assert not np.array_equal(first.positions, other.positions)


@pytest.mark.parametrize("sampler", [Singles(), Pairs()], ids=repr)
def test_no_label_is_revealed(sampler):
    assert (draw(sampler, GRID).labels == HIDDEN).all()


def test_singles_reveal_the_labels_of_the_rows_drawn():
    positions, labels = draw(Singles(labels=True), GRID)
    assert np.array_equal(labels, GRID[positions])


def test_a_share_is_a_seeded_set_of_the_rows_that_have_labels():
    ranks = np.concatenate([np.full((50, 4), HIDDEN), GRID])

    def shown(share, seed):
        revealed = Singles(labels=share).revealed(Pool(ranks, SIZES, seed))
        rows = np.flatnonzero((revealed != HIDDEN).any(1))
        assert np.array_equal(revealed[rows], ranks[rows])
        return set(rows)

    assert len(shown(0.2, seed=1)) == 90
    assert shown(0.2, seed=1) < shown(0.5, seed=1)
    assert shown(0.2, seed=1) != shown(0.2, seed=2)


@pytest.mark.parametrize(
    ("changed", "shares"), [(None, [0, 4 / 6, 1 / 6, 1 / 6, 0]), (4, [0, 0.5, 0, 0, 0.5])]
)
def test_pairs_redraw_one_factor_or_k(changed, shares):
    sizes = (10, 10, 1, 10, 10)
    ranks = np.indices(sizes).reshape(5, -1).T
    pairs = ranks[draw(Pairs(changed), ranks, 40_000, sizes).positions]
    differs = pairs[:, 0] != pairs[:, 1]
    # A redrawn factor keeps its value one time in ten.
    expected = np.polynomial.Polynomial(shares)(np.polynomial.Polynomial([0.1, 0.9])).coef
    assert np.bincount(differs.sum(1)) / 40_000 == pytest.approx(expected, abs=0.01)
    assert np.ptp(differs.mean(0)[[0, 1, 3, 4]]) < 0.01


@pytest.mark.parametrize("pool", POOLS)
def test_pairs_share_a_factor_that_varies(pool):
    pairs = POOLS[pool][draw(Pairs(), POOLS[pool]).positions]
    assert (pairs[:, 0] != pairs[:, 1]).sum(1).max() == 2


@pytest.mark.parametrize("pool", POOLS)
def test_displacements_lead_from_each_image_to_the_next(pool):
    positions, displacements = draw(Sequences(moves=3), POOLS[pool])
    ranks = POOLS[pool][positions]
    assert displacements.shape == (5000, 3, 4)
    assert np.array_equal((ranks[:, :-1] + displacements) % SIZES, ranks[:, 1:])
    assert np.abs(displacements).max((0, 1)).tolist() == [1, 0, 3, 10]


def test_displacements_are_uniform_wherever_they_start():
    positions, displacements = draw(Sequences(reach=2), GRID, count=60_000)
    for level in (0, 24):
        steps = displacements[GRID[positions[:, 0], 3] == level, 0, 3]
        assert np.bincount(steps + 2) / len(steps) == pytest.approx([0.2] * 5, abs=0.03)


def test_a_move_that_never_lands_ends_where_it_began():
    grid = Grid(Pool(np.array([[0], [2]]), (4,), seed=0))
    proposals = np.array([[1], [2]])
    rng = np.random.default_rng(0)
    reached, displacements = grid.move(rng, np.array([1, 1]), lambda waiting: proposals[waiting])
    assert (reached.tolist(), displacements.tolist()) == ([1, 0], [[0], [2]])


@pytest.mark.parametrize("sampler", SAMPLERS, ids=repr)
def test_rows_without_labels_serve_only_the_samplers_that_need_none(sampler):
    refusal = sampler.refusal(info(rows=1450, unlabelled_rows=1000))
    assert sampler.refusal(info()) is None
    if sampler in (Singles(), Singles(labels=0.5)):
        assert refusal is None
    else:
        assert "1,000 rows have none" in refusal


def test_a_share_that_rounds_to_no_row_is_refused():
    assert "no row at all" in Singles(labels=0.001).refusal(info())


@pytest.mark.parametrize("sampler", [Pairs(), Sequences()], ids=repr)
def test_data_without_neighbours_is_refused(sampler):
    assert sampler.refusal(info(rows=23)) is None
    assert "5% of the 450 combinations" in sampler.refusal(info(rows=22))
    assert "training rows must have 1%" in sampler.refusal(info(train_rows=4))
    with pytest.raises(CmcsError, match=r"training rows must have 1% .* at most 2\b"):
        draw(sampler, np.repeat(GRID[:2], 100, axis=0))
    with pytest.raises(CmcsError, match="neighbouring labels"):
        draw(sampler, GRID, sizes=(10**6,) * 4)

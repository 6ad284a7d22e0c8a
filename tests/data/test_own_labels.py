import numpy as np
import pytest

from cmcs import CmcsError

NAN = np.nan
SIZES = ["small", "large", "medium"]


@pytest.mark.parametrize(
    ("values", "chosen", "levels", "ranks", "stored"),
    [
        ([8, 0, 4], {}, "0 4 8", [2, 0, 1], [8, 0, 4]),
        ([8, 0, 4], {"order": [4, 8, 0]}, "4 8 0", [1, 2, 0], [8, 0, 4]),
        (["10", "9", "9.0"], {}, "9 10", [1, 0, 0], [10, 9, 9]),
        ([True, False], {}, "0 1", [1, 0], [1, 0]),
        ([30, -30, -1], {}, "-30 -1 30", [2, 0, 1], [2, 0, 1]),
        ([1, -1, 0], {"order": [-1, 0, 1]}, "-1 0 1", [2, 0, 1], [2, 0, 1]),
        ([0.1 + 0.2, 0.3, 1e-17, 0], {}, "0 0.3", [1, 1, 0, 0], [1, 1, 0, 0]),
        (np.float32([0.7, 0.1]), {}, "0.1 0.7", [1, 0], [1, 0]),
        ([1e-9, 1e-8, 1], {}, "1e-09 1e-08 1", [0, 1, 2], [0, 1, 2]),
        (["0,5", "1,25"], {}, "0.5 1.25", [0, 1], [0, 1]),
        (SIZES, {}, "large medium small", [2, 0, 1], [2, 0, 1]),
        (["L", "S", "M"], {"order": ["XS", "S", "M", "L"]}, "S M L", [2, 0, 1], [2, 0, 1]),
        (["step10", "step2 "], {}, "step2 step10", [1, 0], [1, 0]),
        (["Red", "red", "BLUE"], {"order": ["red", "blue"]}, "red blue", [0, 0, 1], [0, 0, 1]),
        (["Red", "red", "red.", "red", "blue"], {}, "blue red", [1, 1, 1, 1, 0], [1, 1, 1, 1, 0]),
        (["gr\u00fcn", "gru\u0308n", "gr\u00fcn"], {}, "gr\u00fcn", [0, 0, 0], [0, 0, 0]),
        (["a", "A"], {"order": ["A", "a"]}, "A a", [1, 0], [1, 0]),
        (["2", "many", "1"], {"order": [1, 2, "many"]}, "1 2 many", [1, 2, 0], [1, 2, 0]),
        (["EU", "NA"], {"order": ["NA", "EU"]}, "NA EU", [1, 0], [1, 0]),
        ([0, 0.4, 0.5, 1], {"bins": 2}, "bin0 bin1", [0, 0, 1, 1], [0, 0, 1, 1]),
        (np.float32([0.7, 0.6]), {"bins": [0, 0.7, 9]}, "bin0 bin1", [1, 0], [1, 0]),
        ([3, -1, 5], {}, "3 5", [0, -1, 1], [3, -1, 5]),
        ([0.5, NAN, 1], {}, "0.5 1", [0, -1, 1], [0, -1, 1]),
        (["b", "", "N/A", "none"], {}, "b none", [0, -1, -1, 1], [0, -1, -1, 1]),
    ],
)
def test_labels_become_levels(plan, build, own_npz, values, chosen, levels, ranks, stored):
    info = plan("mine", path=own_npz(f=values), size=16, factors={"f": chosen})
    dataset = build(info)
    assert dataset.level_names == info.level_names == (tuple(levels.split()),)
    assert dataset.ranks.ravel().tolist() == ranks
    assert dataset.factors.ravel().tolist() == stored
    assert info.unlabelled_rows == ranks.count(-1)


@pytest.mark.parametrize(
    ("values", "chosen", "message"),
    [
        (np.linspace(0, 1, 50), {}, ": 50 different values in 50 rows.*set `bins`"),
        (["1", "2", "?"], {}, r": '\?' in data row 3 is not a plain number.*`order`"),
        (["1,000", "2,500"], {}, ": it is unclear whether the comma in '1,000' marks"),
        ([1, np.inf], {}, ": a label is infinite"),
        ([NAN, NAN], {}, ": no row has a label"),
        (SIZES, {"order": ["small", "large"]}, ".order: the data also has medium"),
        ([1, 2], {"order": [1, 2, 1.0]}, ".order: a level is listed twice"),
        ([1, 2], {"order": ["one", "two"]}, ".order: the labels are numbers"),
        (SIZES, {"bins": 2}, ".bins: only numbers"),
        ([0, 1, 10], {"bins": 3}, ": no row falls between 3.33333 and 6.66667"),
        ([0, 1, 10], {"bins": [0, 1, 2]}, ".bins: the edges must span"),
        ([0, 1], {"bins": [0, 1, 1]}, ": the edges in `bins` must increase"),
        ([0, 1], {"bins": 10**9}, ": `bins` must make 2 to 1000"),
        ([0, 1], {"bins": 2, "order": [0, 1]}, ": set `order` or `bins`, not both"),
    ],
)
def test_unclear_labels_are_refused(plan, own_npz, values, chosen, message):
    with pytest.raises(CmcsError, match=rf"^data\.mine\.factors\.f{message}"):
        plan("mine", path=own_npz(f=values), factors={"f": chosen})


def test_a_row_has_all_of_its_labels_or_none(plan, own_npz):
    path = own_npz(side=[-1, 2, -1, 2], size=[0, 0, 1, 1])
    with pytest.raises(CmcsError, match=r"^data\.mine\.factors\.side: row 0 has other labels"):
        plan("mine", path=path)
    assert plan("mine", path=path, factors={"side": {"order": [-1, 2]}}).full_grid
    assert plan("mine", path=path, factors={"side": {"ignore": True}}).factor_names == ("size",)
    with pytest.raises(CmcsError, match=r"^data\.mine\.factors\.sid: .*Did you mean 'side'"):
        plan("mine", path=path, factors={"sid": {"ignore": True}})


def test_the_right_number_of_rows_is_not_yet_a_grid(plan, own_npz):
    assert not plan("mine", path=own_npz(a=[0, 0, 1, 1], b=[0, 0, 0, 1])).full_grid


def test_an_alphabetical_order_is_pointed_out(plan, build, own_npz, capsys):
    build(plan("mine", path=own_npz(size=SIZES)))
    assert "size: large, medium, small (in alphabetical order" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("condition", "held_out"),
    [
        ({"size": "large"}, [1, 4]),
        ({"size": {"from": "small", "to": "medium"}, "step": [-2, 6]}, [0, 5]),
        ({"step": {"from": -2, "to": 0}}, [0, 1]),
        ({"angle": {"from": 2 * np.pi / 3, "to": 4}}, [2, 3]),
        ({"angle": 1.0472}, [1]),
    ],
)
def test_splits_use_the_users_words_and_numbers(plan, split_rows, own_npz, condition, held_out):
    angle = np.float32(np.arange(6) * np.pi / 3)
    path = own_npz(size=SIZES * 2, step=[-2, 0, 2, 4, 6, 6], angle=angle)
    factors = {"size": {"order": ["small", "medium", "large"]}}
    info = plan("mine", "s", path=path, size=16, factors=factors, splits={"s": condition})
    assert split_rows(info, "s").held_out.tolist() == held_out


def test_unlabelled_rows_never_slip_into_a_split(plan, split_rows, own_npz):
    entry = {"path": own_npz(f=[0, 1, -1, 2]), "splits": {"s": {"f": 2}}}
    assert split_rows(plan("mine", **entry), "full").train.tolist() == [0, 1, 2, 3]
    with pytest.raises(CmcsError, match=r"^data\.mine\.unlabelled: 1 rows have no labels"):
        plan("mine", "s", **entry)
    drop, train = (plan("mine", "s", unlabelled=choice, **entry) for choice in ("drop", "train"))
    assert split_rows(drop, "s").train.tolist() == [0, 1]
    assert split_rows(train, "s").train.tolist() == [0, 1, 2]
    assert (
        split_rows(drop, "s").held_out.tolist() == split_rows(train, "s").held_out.tolist() == [3]
    )
    assert (drop.caveat, "held-out" in train.caveat) == ("", True)

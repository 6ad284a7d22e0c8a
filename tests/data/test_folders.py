import numpy as np
import pytest
from PIL import Image

from cmcs import CmcsError, open_dataset
from cmcs.data import MissingDataError


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "photos"
    (folder / "more").mkdir(parents=True)
    Image.new("L", (16, 16), 100).save(folder / "a.png")
    Image.new("RGB", (40, 30), (200, 0, 50)).save(folder / "b.PNG")
    Image.new("RGBA", (8, 8), (1, 2, 3, 255)).save(folder / "more" / "c.png")
    Image.fromarray(np.full((16, 16), 257 * 60, np.uint16)).save(folder / "d.png")
    (folder / "._a.png").write_bytes(b"macOS keeps attributes here")
    return folder


@pytest.mark.parametrize(
    "table",
    [
        "file,size\nb.PNG,0.5\nmore/c.png,1\na.png,2\n",
        "file,size\nb.PNG,0.5\nmore/c.png,1\na.png,2\nd.png,\n",
        "size,id\n0.5,b\n1,c\n2,a\n",
        "My photos;\n;\nfile;size\nB.png;0,5\nC:\\photos\\more\\c.png;1\n./a.png;2\n",
    ],
)
def test_a_folder_of_mixed_images(plan, build, folder, table):
    (folder / "labels.csv").write_text(table)
    info = plan("mine", path=folder, size=16)
    dataset = build(info)
    assert dataset.pixels[:, 8, 8].tolist() == [[200, 0, 50], [1, 2, 3], [100] * 3, [60] * 3]
    assert dataset.ranks.ravel().tolist() == [0, 1, 2, -1]
    assert (info.factor_names, info.level_names) == (("size",), (("0.5", "1", "2"),))
    assert dataset.source_sha256 is None


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,size\na.png,1\ne.png,2\n", "lists 'e.png', which is no image"),
        ("file,size\na.png,1\nother/c.png,2\n", "lists 'other/c.png', which is no image"),
        ("file,size\na.png,1\na,2\n", "lists a.png more than once"),
        ("size,shape\n1,2\n3,4\n", r"no column of .* \(size, shape\) names the images"),
        ("file,mask,size\na.png,d.png,1\n", "both 'file' and 'mask'"),
        ("a.png,1\nd.png,2\n", "needs a header"),
        ("a.png,small\nd.png,large\n", "needs a header"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(plan, folder, tmp_path, table, message):
    (tmp_path / "t.csv").write_text(table)
    with pytest.raises(CmcsError, match=rf"^data\.mine\.labels: .*{message}"):
        plan("mine", path=folder, labels=tmp_path / "t.csv")


def test_namesakes_need_their_folder_or_suffix(plan, build, folder):
    Image.new("L", (16, 16), 77).save(folder / "more" / "a.png")
    Image.new("L", (16, 16), 88).save(folder / "d.bmp")
    (folder / "t.csv").write_text("file,size\nmore/a.png,1\na.png,2\nd.bmp,3\n")
    assert build(plan("mine", path=folder)).pixels[:3, 0, 0, 0].tolist() == [77, 100, 88]
    (folder / "t.csv").write_text("file,size\nd,1\n")
    with pytest.raises(CmcsError, match=r"could be .*d\.bmp or .*d\.png"):
        plan("mine", path=folder)


def test_missing_tables_and_broken_images_are_named(plan, folder):
    with pytest.raises(CmcsError, match="name the table of labels"):
        plan("mine", path=folder)
    with pytest.raises(MissingDataError, match=r"^data\.mine\.labels"):
        plan("mine", path=folder, labels=folder / "t.csv")
    (folder / "t.csv").write_text("file,size\na.png,1\n")
    (folder / "d.png").write_bytes(b"")
    with pytest.raises(CmcsError, match=r"^data\.mine\.path: cannot use .*d\.png"):
        plan("mine", path=folder)


def test_a_data_folder_inside_is_not_taken_for_images(folder):
    (folder / "t.csv").write_text("file,size\na.png,1\n")
    assert [len(open_dataset(folder, folder / "data")) for _ in range(2)] == [4, 4]


@pytest.mark.parametrize(
    ("pixel", "message"),
    [
        (np.uint16(1), "reach only 1 of 65,535"),
        (np.uint16(255), "reach only 255 of 65,535"),
        (np.int32(200), "reach only 200 of 65,535"),
        (np.int32(-900), "holds -900"),
        (np.int32(70_000), "holds 70000"),
    ],
)
def test_deep_images_on_another_scale_are_refused(plan, tmp_path, pixel, message):
    Image.fromarray(np.full((16, 16), pixel)).save(tmp_path / "a.tif")
    (tmp_path / "t.csv").write_text("file,size\na.tif,1\n")
    with pytest.raises(CmcsError, match=message):
        plan("mine", path=tmp_path)


def test_a_users_own_dataset_json_is_not_taken_for_ours(folder, data_dir):
    (folder / "t.csv").write_text("file,size\na.png,1\n")
    (folder / "dataset.json").write_text('{"labels": null}')
    assert len(open_dataset(folder, data_dir)) == 4

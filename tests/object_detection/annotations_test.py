"""Reading COCO files and VOC folders as people have them, and scoring boxes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from glt_tf.core.errors import InputError
from glt_tf.data.detections import Detections
from object_detection.annotations.scoring import score
from object_detection.annotations.splits import read_annotated
from tests.support import write_json

JUNK = st.none() | st.floats() | st.integers(-5, 50) | st.text(max_size=2) | st.just([{}])


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    for name in "abc":
        Image.new("RGB", (40, 20)).save(folder / f"{name}.png")
    (folder / "d.png").write_text("not a picture")
    return folder


def coco(*annotations):
    files = {3: "a.jpg", 9: "C:\\old\\b.png", 11: "c.png", 12: "d.png", 20: "gone.png"}
    return {
        "images": [{"id": n, "file_name": x, "width": 80, "height": 40} for n, x in files.items()],
        "categories": [{"id": 7, "name": "cat"}, {"id": 90, "name": "dog"}],
        "annotations": [{"image_id": 3, "category_id": 90, "bbox": [8, 4, 40, 20]}, *annotations],
    }


def test_a_faulty_coco_file_is_reported_and_read(images, tmp_path, monkeypatch):
    told = []
    monkeypatch.setattr(
        "object_detection.annotations.annotated._log.warning", lambda *x: told.append(x[1])
    )
    stored = coco(
        {"image_id": "9", "category_id": 7, "bbox": [60, 0, 99, 40]},
        {"image_id": 9, "category_id": 7, "bbox": [5, 5, 0, 9]},
        {"image_id": 9, "category_id": 7, "bbox": [0, 0, 9, 9], "iscrowd": 1},
        {"image_id": 9, "category_id": 8, "bbox": [0, 0, 9, 9]},
        {"image_id": 50, "category_id": 7, "bbox": [0, 0, 9, 9]},
    )
    first, second, empty = read_annotated(write_json(tmp_path / "c.json", stored), images)
    np.testing.assert_allclose(
        [*first.boxes, *second.boxes], [[0.1, 0.1, 0.6, 0.6], [0, 0.75, 1, 1]]
    )
    assert (first.names, second.names, len(second.crowds), empty.names) == (
        ("dog",),
        ("cat",),
        1,
        (),
    )
    for cause in (
        "no area",
        "Crowd",
        "without a class",
        "not listed",
        "gone.png",
        "d.png",
        "no box",
    ):
        assert cause in " ".join(told)
    with pytest.raises(InputError, match="a COCO file has"):
        read_annotated(write_json(tmp_path / "results.json", stored["annotations"]), images)


@settings(max_examples=40)
@given(
    row=st.dictionaries(st.sampled_from(["category_id", "bbox", "iscrowd"]), JUNK | st.lists(JUNK))
)
def test_any_annotation_costs_only_itself(images, tmp_path_factory, row):
    stored = coco({"image_id": 9, "category_id": 7, "bbox": [1, 1, 9, 9]} | row)
    first, second, _ = read_annotated(
        write_json(tmp_path_factory.mktemp("c") / "c.json", stored), images
    )
    assert first.names == ("dog",) and (second.boxes[:, 2:] > second.boxes[:, :2]).all()


def test_a_voc_folder_keeps_to_its_lists(images, tmp_path):
    box = "<bndbox><xmin>4</xmin><ymin>2.0</ymin><xmax>24</xmax><ymax>12</ymax></bndbox>"
    (tmp_path / "Annotations").mkdir()
    for name in "ab":
        text = (
            f"<annotation><object><name> café </name>{box}<part>{box}</part></object></annotation>"
        )
        (tmp_path / "Annotations" / f"{name}.xml").write_text(text, "utf-8-sig")
    (tmp_path / "Annotations" / "c.xml").write_text("<annotation>")

    def stems(split):
        return [item.path.stem for item in read_annotated(tmp_path, images, split)]

    assert stems("train") == ["a", "b"]
    (lists := tmp_path / "ImageSets" / "Main").mkdir(parents=True)
    (lists / "val.txt").write_bytes(b"b\r\nmissing\r\n")
    assert (stems("train"), stems("val"), stems(None)) == (["a"], ["b"], ["a", "b"])
    (item,) = read_annotated(tmp_path / "Annotations", images, "val")
    assert item.names == ("café",) and np.allclose(item.boxes, [[0.1, 0.1, 0.6, 0.6]])
    with pytest.raises(InputError, match="has no list"):
        stems("test")


def test_average_precision_by_class(images, tmp_path):
    stored = coco({"image_id": 3, "category_id": 7, "bbox": [40, 20, 40, 20]})
    item = read_annotated(write_json(tmp_path / "c.json", stored), images)[0]
    boxes = np.array([item.boxes[0], [0, 0, 0.2, 0.2], item.boxes[1]])
    seen = Detections(
        boxes, np.array([0.9, 0.8, 0.7]), ("dog", "cat", "cat"), boxes[:, :0], item.size
    )
    scores = score([(item, seen)])
    assert [scores["by_class"][x]["map_50"] for x in ("dog", "cat")] == pytest.approx([1, 0.5])
    assert scores["map"] == pytest.approx(0.75)

"""Reading boxes as people have them, and scoring boxes."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from glt_tf.core.errors import InputError
from glt_tf.data.detections import Detections
from glt_tf.data.pictures import read_image
from object_detection.annotations import splits
from object_detection.annotations.scoring import score
from object_detection.annotations.splits import Annotations, read_annotated
from tests.support import write_json

BOXES = Path(__file__).parent / "boxes"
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


@pytest.fixture
def logged(monkeypatch):
    lines = []
    monkeypatch.setattr(splits._log, "warning", lambda *x: lines.append(x[1]))
    return lines


def test_a_faulty_coco_file_is_reported_and_read(images, tmp_path, logged):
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
        assert cause in " ".join(logged)
    with pytest.raises(InputError, match="a COCO file has"):
        read_annotated(write_json(tmp_path / "results.json", stored["annotations"]), images)


@settings(max_examples=40)
@given(
    row=st.dictionaries(st.sampled_from(["category_id", "bbox", "iscrowd"]), JUNK | st.lists(JUNK))
)
def test_any_annotation_costs_only_itself(images, tmp_path_factory, row):
    stored = coco({"image_id": 9, "category_id": 7, "bbox": [1, 1, 9, 9]} | row)
    first, *changed, empty = read_annotated(
        write_json(tmp_path_factory.mktemp("c") / "c.json", stored), images
    )
    assert (first.names, empty.path.name, empty.names) == (("dog",), "c.png", ())
    for item in changed:  # It is left out if its box is faulty.
        assert item.names or item.crowds
        assert (item.boxes[:, 2:] > item.boxes[:, :2]).all()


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
    assert item.names == ("café",) and np.allclose(item.boxes, [[0.05, 0.075, 0.6, 0.6]])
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


def pixels(item):
    """Left, top, right and bottom."""
    return (item.boxes * (item.size * 2))[:, [1, 0, 3, 2]].astype(float).round(2).tolist()


def seeing(item, rows, names=None):
    boxes, names = item.boxes[rows], names or [item.names[row] for row in rows]
    return item, Detections(boxes, np.full(len(rows), 0.9), tuple(names), boxes[:, :0], item.size)


@pytest.mark.parametrize(
    ("name", "boxes", "warning"),
    [
        ("webp", [[7, 7, 32, 24]], None),
        ("voc_namespace", [[7, 7, 32, 24]], None),
        ("cvat", [[8, 8, 32, 24]], None),
        ("cvat/annotations.xml", [[8, 8, 32, 24]], None),
        ("yolo", [[8, 8, 32, 24]], None),
        ("yolo/data.yaml", [[8, 8, 32, 24]], None),
        ("yolo/labels/train", [[8, 8, 32, 24]], None),
        ("labelme", [[8, 8, 32, 24]], None),
        ("one_based", [[0, 0, 4, 4], [40, 8, 41, 40]], None),
        ("swapped", [[7, 7, 32, 24], [55, 31, 88, 56]], "Boxes outside their picture: 1."),
        ("case", [[7, 7, 32, 24], [55, 31, 88, 56]], "in another case: 1."),
    ],
)
def test_each_format_gives_its_boxes(logged, name, boxes, warning):
    (item,) = read_annotated(BOXES / name, None)
    assert pixels(item) == boxes
    assert {*item.names} - {"wire"} == {"Brick" if name == "case" else "brick"}
    assert [warning in line for line in logged] == ([True] if warning else [])


def test_a_difficult_box_counts_neither_way():
    (item,) = read_annotated(BOXES / "difficult", None)
    for rows, expected in (([0], 1), ([1, 0], 1), ([1], 0)):
        scores = score([seeing(item, rows)])
        assert (scores["map"], scores["objects"]) == (pytest.approx(expected), 1)
    assert score([seeing(item, [0], ["BRICK"])])["map"] == pytest.approx(1)


def is_on_its_object(item):
    left, top, right, bottom = map(round, pixels(item)[0])
    picture = read_image(item.path).astype(int)
    return np.abs(picture[top:bottom, left:right] - picture[0, 0]).max(axis=2).mean() > 60


def test_boxes_turn_with_their_pictures(logged, tmp_path):
    assert [is_on_its_object(x) for x in read_annotated(BOXES / "exif", None)] == [True] * 3
    assert len(logged) == 1 and "orientation tag" in logged[0] and "stored: 2." in logged[0]
    chosen = read_annotated(BOXES / "exif", None, boxes_on="upright")
    assert [is_on_its_object(x) for x in chosen] == [False, True, False] and len(logged) == 1
    shutil.copytree(BOXES / "exif", tmp_path / "x", ignore=shutil.ignore_patterns("quarter*"))
    assert [pixels(x) for x in read_annotated(tmp_path / "x", None)] == [[[7, 7, 32, 24]]] * 2
    assert "on the upright pixels" in logged[1]


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation(tmp_path, orientation, suffix):
    image, exif = Image.new("RGB", (40, 20)), Image.Exif()
    image.paste("white", (4, 2, 14, 8))
    exif[0x0112] = orientation
    image.save(tmp_path / f"a.{suffix}", exif=exif)
    lay_out(tmp_path, {"classes.txt": "cat", "a.txt": "0 0.225 0.25 0.25 0.3"})
    (item,) = read_annotated(tmp_path, None, boxes_on="stored")
    assert pixels(item) == [list(Image.fromarray(read_image(item.path)).getbbox())]


def test_a_run_from_the_first_release_keeps_its_boxes():
    def read(name):
        return Annotations(BOXES / name, as_written=True).read()

    assert read("case")[0].names == ("Brick", "brick")
    assert [pixels(x) for x in (*read("swapped"), *read("exif"))] == [[[8, 8, 32, 24]]] * 3
    assert pixels(read("one_based")[0]) == [[1, 1, 4, 4]]


def lay_out(folder, files):
    """Writes each text, or for None a picture of 100 x 50."""
    Image.new("RGB", (100, 50)).save(picture := io.BytesIO(), "PNG")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(picture.getvalue() if text is None else text.encode())
    return folder


def yolo_row(number):
    return f"{number} 0.2 0.4 0.2 0.4\n"


def voc_file(name):
    box = "<xmin>11</xmin><ymin>11</ymin><xmax>30</xmax><ymax>30</ymax>"
    return f"<annotation><object><name>{name}</name><bndbox>{box}</bndbox></object></annotation>"


def coco_file(name):
    rows = [{"image_id": 0, "category_id": 1, "bbox": [30, 30, -20, -20]}]
    images, categories = [{"id": 0, "file_name": "a.jpg"}], [{"id": 1, "name": name}]
    return json.dumps({"images": images, "categories": categories, "annotations": rows})


def cvat_image(name, subset):
    box = f'<box label="{name}" xtl="10" ytl="10" xbr="30" ybr="30"/><tag label="day"/>'
    return f'<image name="a.jpg" subset="{subset}" width="100" height="50">{box}</image>'


# Each has a cat to train on, and a "no" to score, in pictures that mostly share their name.
LAYOUTS = {
    "ultralytics": {
        "pets.yaml": "path: /content/pets\ntrain: images/train\nval: [images/val]\ntest:\n"
        "names:\n  0: cat\n  1: no\n",
        "labels/train/a.txt": yolo_row(0),
        "labels/val/a.txt": "1 0.1 0.2 0.3 0.2 0.2 0.6\r\n\r\n",
        **dict.fromkeys(["images/train/a.jpg", "images/val/a.png"]),
    },
    "roboflow yolo": {
        "data.yaml": "train: ../train/images\nval: ../valid/images\nnames: ['cat', 'no']",
        "README.roboflow.txt": "Two pets",
        "train/labels/a.rf.1.txt": "\ufeff" + yolo_row(0),
        "valid/labels/a.rf.1.txt": yolo_row(1),
        **dict.fromkeys(["train/images/a.rf.1.jpg", "valid/images/a.rf.1.jpg"]),
    },
    "poses with no paths": {
        "data.yaml": "kpt_shape: [2, 2]\nnames: [cat, no]",
        "train/labels/a.txt": "0 0.2 0.4 0.2 0.4 0.9 0.9 0.8 0.8",
        "val/labels/a.txt": "1 0.2 0.4 0.2 0.4 0.9 0.9 0.8 0.8",
        **dict.fromkeys(["train/images/a.jpg", "val/images/a.jpg", "val/masks/a.png"]),
    },
    "darknet": {
        "obj.names": "cat\nno\n",
        "train.txt": "data/obj_train_data/a.jpg\n",
        "Validation.txt": "data\\obj_Validation_data\\a.jpg\r\n",
        "obj_train_data/a.txt": yolo_row(0),
        "obj_Validation_data/a.txt": yolo_row(1),
        **dict.fromkeys(["obj_train_data/a.jpg", "obj_Validation_data/a.jpg"]),
    },
    "labelimg": {
        "train/classes.txt": "cat\nno",
        "val/classes.txt": "no\ncat",
        "train/train.txt": yolo_row(0),
        "val/test1.txt": yolo_row(0),
        **dict.fromkeys(["train/train.jpg", "val/test1.bmp"]),
    },
    "roboflow coco": {
        "train/_annotations.coco.json": coco_file("cat"),
        "valid/_annotations.coco.json": coco_file("no"),
        **dict.fromkeys(["train/a.jpg", "valid/a.jpg"]),
    },
    "coco": {
        "annotations/instances_train2017.json": coco_file("cat"),
        "annotations/instances_val2017.json": coco_file("no"),
        "annotations/captions_val2017.json": '{"images": [], "annotations": []}',
        **dict.fromkeys(["train2017/a.jpg", "val2017/a.jpg"]),
    },
    "roboflow voc": {
        "train/a.xml": voc_file("cat"),
        "valid/a.xml": voc_file("no"),
        **dict.fromkeys(["train/a.jpg", "valid/a.jpg"]),
    },
    "cvat's voc": {
        "Annotations/a.xml": voc_file("cat"),
        "Annotations/val.xml": voc_file("no"),
        "ImageSets/Main/Validation.txt": "val.jpg",
        **dict.fromkeys(["JPEGImages/a.jpg", "JPEGImages/val.jpg"]),
    },
    "cvat": {
        "annotations.xml": "<annotations>"
        f"{cvat_image('cat', 'Train')}{cvat_image('no', 'Validation')}</annotations>",
        **dict.fromkeys(["images/Train/a.jpg", "images/Validation/a.jpg"]),
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_folders_that_tools_write(tmp_path, logged, layout):
    annotations = Annotations(lay_out(tmp_path, LAYOUTS[layout]))
    (cat,), (other,) = annotations.read("train"), annotations.read(annotations.held_out("val"))
    assert (cat.names, other.names, logged) == (("cat",), ("no",), [])
    assert pixels(cat) == pixels(other) == [[10, 10, 30, 30]]
    assert "val" in str(other.path.relative_to(tmp_path)).lower() and cat.path != other.path


def test_accents_and_spaces_make_no_class_but_a_letters_case_does(tmp_path):
    names = ["cafe\u0301\u00a0cup", "Café cup", "café  cup", "K", "k"]
    files = {"classes.txt": "\n".join(names), "é.txt": "".join(map(yolo_row, range(5)))}
    (item,) = read_annotated(lay_out(tmp_path, files | {"e\u0301.jpg": None}), None)
    assert item.names == (*["café cup"] * 3, "K", "k")


def test_a_real_voc_folder(real_data, logged):
    if not (real_data / "bccd").is_dir():
        pytest.skip("no BCCD")
    pictures = read_annotated(real_data / "bccd", None, "val")
    assert (len(pictures), sum(len(item.names) for item in pictures), logged) == (87, 1138, [])


def test_yolos_faults(tmp_path, logged):
    rows = [yolo_row(0), yolo_row(7), "0 0.2 x\n", "0 20 20 10 10\n", "0 nan 0.5 0.1 0.1\n"]
    files = {"labels/a.txt": "".join(rows), "images/a.jpg": None, "images/empty.jpg": None}
    lay_out(tmp_path / "pets", files)
    with pytest.raises(InputError, match="names YOLO's classes"):
        read_annotated(tmp_path / "pets", None)
    config = "path: ../pets\ntrain: images\nval: images\ntest: gone\nnames: [cat]"
    annotations = Annotations(lay_out(tmp_path / "project", {"d.yaml": config}) / "d.yaml")
    assert [item.names for item in annotations.read("train")] == [("cat",), ()]
    assert annotations.held_out("val", "test") is None
    for cause in ("four numbers: 3.", "outside their picture: 1.", "background: 1.", "gone"):
        assert cause in " ".join(logged)


def test_any_shape_gives_the_box_around_it(tmp_path, logged):
    def shape(kind, *points, **more):
        return {"label": "cat", "shape_type": kind, "points": points, **more}

    shapes = [
        shape("rectangle", [30, 20], [10, 10]),
        shape("polygon", [10, 10], [15, 12], [12, 14], group_id=0),
        shape("polygon", [30, 20], [25, 12], [22, 14], group_id=0),
        shape("circle", [20, 20], [23, 24]),
        shape("line", [10, 10], [30, 20]),
    ]
    cvat = """<annotations><image name="b.jpg">
        <polygon label="cat" points="10,10;30,12;20,20"/>
        <box label="cat" xtl="15" ytl="5" xbr="25" ybr="25" rotation="90"/>
        <mask label="cat" left="10" top="10" width="20" height="10"/>
        <ellipse label="cat" cx="20" cy="15" rx="5" ry="10" rotation="270"/></image>
        <track label="cat"><box frame="3" outside="0" xtl="10" ytl="10" xbr="30" ybr="20"/>
        <box frame="4" outside="1" xtl="10" ytl="10" xbr="30" ybr="20"/></track></annotations>"""
    points = "<pt><x>10</x><y>20</y></pt><pt><x>30</x><y>10</y></pt>"
    old = f"<annotation><object><name>cat</name><polygon>{points}</polygon></object></annotation>"
    files = {"a.json": json.dumps({"shapes": shapes}), "cvat.xml": cvat, "c.xml": old}
    pictures = ["a.jpg", "b.jpg", "c.jpg", "frame_000003.PNG", "frame_000004.PNG"]
    lay_out(tmp_path, files | dict.fromkeys(pictures))
    box = [10, 10, 30, 20]
    assert pixels(*read_annotated(tmp_path / "a.json", None)) == [box, box, [15, 15, 25, 25]]
    assert "no annotation, which are not used: 4." in logged[0] and "four numbers: 1." in logged[1]
    assert list(map(pixels, read_annotated(tmp_path, None))) == [[box], [box] * 4, [box]]


@settings(max_examples=40)
@given(st.dictionaries(st.sampled_from(["label", "points", "shape_type"]), JUNK | st.lists(JUNK)))
def test_any_shape_costs_only_itself(images, tmp_path_factory, changes):
    good = {"label": "dog", "points": [[1, 1], [9, 9]]}
    path = tmp_path_factory.mktemp("shapes") / "a.json"
    (item,) = read_annotated(write_json(path, {"shapes": [good, good | changes]}), images)
    assert item.names[0] == "dog" and (item.boxes[:, 2:] > item.boxes[:, :2]).all()


def test_a_picture_whose_boxes_are_all_faulty_is_no_background(tmp_path, logged):
    files = {"a.txt": yolo_row(0), "b.txt": "0 20 20 10 10", "a.jpg": None, "b.jpg": None}
    (found,) = read_annotated(lay_out(tmp_path, files | {"classes.txt": "cat\n\n"}), None)
    assert found.path.name == "a.jpg" and "none of its boxes" in " ".join(logged)
    with pytest.raises(InputError, match="blank line"):
        read_annotated(lay_out(tmp_path, {"classes.txt": "cat\n\ndog"}), None)


def test_voc_names_its_picture_and_may_turn_a_box(tmp_path, logged):
    turn = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
    text = (
        voc_file("cat").replace(">30</xmax>", ">50</xmax>").replace("<bndbox>", turn + "<bndbox>")
    )
    text = text.replace("<object>", "<filename>a.png</filename><object>")
    (found,) = read_annotated(
        lay_out(tmp_path, {"a.xml": text, "a.jpg": None, "a.png": None}), None
    )
    assert found.path.name == "a.png"
    np.testing.assert_allclose(found.boxes, [[0, 0.2, 0.8, 0.4]], atol=1e-6)

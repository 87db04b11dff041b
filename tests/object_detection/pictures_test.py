"""From pixels to answers, with the bundled detector."""

import json
import shutil

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from glt_tf.core.errors import InputError
from glt_tf.data.picture_folder import ImageFolder
from glt_tf.data.pictures import read_image
from glt_tf.tasks.clevr.scenes import Scene
from object_detection.detector import GRAPH_FILE, Detector
from serving.local.servable import Servable
from tests.support import PICTURE, QUESTIONS, SCENES, example_scenes, picture_forms, write_lines

QUESTION = "What color is the cube left of the metal sphere?"


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    return picture_forms(tmp_path_factory.mktemp("forms"))


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    (folder / "empty.png").touch()
    (folder / "text.png").write_text("not a picture")
    (folder / "cut.png").write_bytes(PICTURE.read_bytes()[:9000])
    Image.open(PICTURE).save(folder / "cut.jpg")
    (folder / "cut.jpg").write_bytes((folder / "cut.jpg").read_bytes()[:2000])
    Image.new("1", (8000, 6251)).save(folder / "huge.png")
    return sorted(folder.iterdir())


def test_it_finds_the_scene_that_was_drawn(model):
    found, scene = model.objects(PICTURE), Scene.from_record(example_scenes()[0]).objects()
    assert sorted(found.labels) == sorted(scene.labels)
    rows = [found.labels.index(label) for label in scene.labels]
    np.testing.assert_allclose(found.boxes[rows], scene.boxes, atol=0.15)


def test_every_form_of_a_picture_loads(model, forms):
    original = model.objects(PICTURE)
    for picture in (*forms[0], Image.open(PICTURE), read_image(PICTURE), str(PICTURE)):
        np.testing.assert_array_equal(model.objects(picture).matrix(), original.matrix())
    for path in forms[1]:
        found = model.objects(path)
        assert found.count == original.count, path
        colors_changed = path.name.startswith(("grey", "palette"))
        assert colors_changed or found.labels == original.labels, path
    greys = [read_image(path) for path in forms[1] if "grey" in path.name]
    assert len(greys) == 3 and all(np.array_equal(grey, greys[0]) for grey in greys)


def test_the_served_detector_reads_what_pillow_does(model, exported, forms, faulty):
    paths = [*faulty, *forms[0], *forms[1], PICTURE, PICTURE]
    inputs = {
        "question": [QUESTION.encode()] * len(paths),
        "image_bytes": [p.read_bytes() for p in paths],
    }
    outputs = Servable(exported / "1").run(
        "from_image", {k: np.array(v, object) for k, v in inputs.items()}
    )
    for row, (path, local) in enumerate(
        zip(paths, model.answer([QUESTION] * len(paths), paths), strict=True)
    ):
        assert (outputs["answer"][row].decode() or None) == local.answer, path
        assert bool(outputs["error"][row]) == bool(local.error) == (path in faulty), path
        boxes = outputs["boxes"][row, : outputs["num_objects"][row]]
        expected = np.zeros((0, 4)) if local.error else model.objects(path).regions
        np.testing.assert_allclose(boxes, expected, atol=0.005, err_msg=str(path))


def test_ask_answers_and_says_when_it_sees_nothing(command, tmp_path, faulty):
    page = tmp_path / "why.html"
    result = command("ask", "--json", image=PICTURE, question=QUESTION, html=page)
    assert (json.loads(result.out)["answer"], result.err) == ("blue", "")
    assert "data:image/jpeg" in page.read_text()
    for name in ("scene.webp", "scene.tiff"):
        Image.open(PICTURE).save(tmp_path / name)
        result = command(
            "ask", "--json", image=tmp_path / name, question="How many cubes are there?"
        )
        assert json.loads(result.out)["answer"] == "2"
    for color, size in (("white", (640, 480)), ("black", (1, 1)), ("gray", (3000, 2))):
        Image.new("RGB", size, color).save(tmp_path / "blank.png")
        blank = {"image": tmp_path / "blank.png", "question": "How many cubes?", "html": page}
        result = command("ask", model="clevr", **blank)
        assert "unlike those" in result.out and "unlike those" in page.read_text()
    Image.open(PICTURE).crop((0, 0, 120, 80)).resize((480, 320)).save(tmp_path / "blank.png")
    result = command("ask", model="clevr", **blank)
    assert "no objects were found" in result.err and "No objects were found" in page.read_text()
    for path in faulty:
        result = command("ask", image=path, question=QUESTION)
        assert (result.status, result.err.count("\n")) == (2, 1) and str(path) in result.err
    assert (
        "overwritten"
        in command("ask", image=tmp_path / "blank.png", html=tmp_path / "blank.png").err
    )


def test_each_picture_is_detected_once(command, tmp_path, monkeypatch):
    calls, detect = [], Detector.see
    monkeypatch.setattr(Detector, "see", lambda *args: calls.append(1) or detect(*args))
    rows = [json.loads(line) for line in QUESTIONS.read_text().splitlines()] * 300
    rows += [{"question": QUESTION, "image_index": 7, "answer": "red"}]
    flags = {"questions": write_lines(tmp_path / "q.jsonl", rows), "images": PICTURE.parent}
    result = command("predict", output=tmp_path / "out.txt", **flags)
    assert "no images for image_index 7" in result.err and len(calls) == 2
    expected = [str(row["answer"]) for row in rows[:-1]]
    assert (tmp_path / "out.txt").read_text().splitlines() == [*expected, ""]
    assert "exactly one of" in command("evaluate", scenes=SCENES, **flags).err


def test_pictures_are_found_by_name_or_by_number(tmp_path):
    for name in (
        "train/CLEVR_train_000003.png",
        "val/CLEVR_val_000003.JPG",
        "val/CLEVR_val_000012.png",
        "val/._x.png",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    folder = ImageFolder(tmp_path)
    assert folder.find(0, "CLEVR_val_000003.png").suffix == ".JPG"
    assert folder.find(12).name == "CLEVR_val_000012.png"
    assert (folder.indices, ImageFolder(tmp_path / "val").indices) == ([0, 1, 2], [3, 12])
    for wanted, cause in (((3,), "2 images"), ((12, "CLEVR_test_000012.png"), "no images")):
        with pytest.raises(InputError, match=cause):
            folder.find(*wanted)


def test_a_detector_may_only_compute(tmp_path):
    folder = shutil.copytree(Detector().folder, tmp_path / "detector")
    graph = tf.compat.v1.GraphDef.FromString((folder / GRAPH_FILE).read_bytes())
    with tf.Graph().as_default() as extra:
        tf.io.write_file(
            tf.constant(str(tmp_path / "x"), name="where"), tf.constant("", name="what")
        )
    graph.node.extend(extra.as_graph_def().node)
    for content, cause in ((graph.SerializeToString(), "does not use"), (b"half", "damaged")):
        (folder / GRAPH_FILE).write_bytes(content)
        with pytest.raises(InputError, match=cause):
            Detector(folder).see(PICTURE)
    assert not (tmp_path / "x").exists()


def test_on_the_real_test_images(command, real_data, tmp_path):
    clevr, report = real_data / "clevr", tmp_path / "report.json"
    flags = {"images": clevr / "images", "report": report}
    scenes, only = clevr / "scenes/CLEVR_train_scenes.json", clevr / "test_images.txt"
    assert command("object_detection.evaluate", scenes=scenes, only=only, **flags).status == 0
    scores = json.loads(report.read_text())
    assert scores["images"] == 40 and min(scores["f1"], *scores["attributes"].values()) >= 0.98
    command("evaluate", questions=clevr / "questions/test_images_questions.json", **flags)
    assert json.loads(report.read_text())["accuracy"] >= 0.95

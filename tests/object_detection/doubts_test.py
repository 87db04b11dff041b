"""Foreign, grey and framed pictures, and doubtful detections."""

import io
import json

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from glt_tf import Request
from glt_tf.data.pictures import read_image
from object_detection.clevr.borders import find_picture
from object_detection.detector import Detector
from tests.support import PICTURE, house, write_json


def on(background, corner):
    background.paste(Image.open(PICTURE), corner)
    return background


def test_a_picture_is_found_within_any_border(model):
    plain = model.objects(PICTURE)
    noise = np.random.default_rng(0).integers(256, size=(400, 560, 3), dtype=np.uint8)
    window = Image.new("RGB", (1280, 800), "white")
    ImageDraw.Draw(window).rectangle((0, 0, 200, 800), "#888")
    nested = ImageOps.expand(on(Image.new("RGB", (520, 360), "#777"), (20, 20)), 15, "red")
    for image, (left, top) in (
        (Image.open(PICTURE), (0, 0)),
        (on(Image.new("RGB", (480, 480)), (0, 80)), (0, 80)),
        (on(Image.fromarray(noise), (30, 50)), (30, 50)),
        (on(window, (260, 200)), (260, 200)),
        (nested, (35, 35)),
    ):
        frame = find_picture(np.asarray(image.convert("RGB")))
        assert frame.numpy().tolist() == [top, left, top + 320, left + 480]
        found = model.objects(image)
        assert (found.labels, found.warnings) == (plain.labels, ())
        corners = found.regions * (image.size[::-1] * 2) - [top, left] * 2
        np.testing.assert_allclose(corners, plain.regions * [320, 480, 320, 480], atol=0.1)
    window.save(compressed := io.BytesIO(), "JPEG")
    assert model.objects(Image.open(compressed)).labels == plain.labels


def test_a_foreign_picture_is_declined_and_a_grey_one_gets_a_warning(model):
    (foreign,) = model.respond([Request("Is there a cube?", house())])
    assert "unlike those" in foreign.declined and foreign.answer is None
    grey = Image.open(PICTURE).convert("L")
    assert "no colour" in model.answer("Is there a red cube?", grey).warnings[-1]
    assert not model.answer("Is there a cube?", grey).warnings
    assert not model.answer("Is there a red cube?", PICTURE).warnings


def test_photographs_are_flagged_and_clevrs_images_are_not(real_data):
    detector, clevr = Detector("solids"), real_data / "clevr"
    photos = sorted((real_data / "gqa" / "images").iterdir())
    own = [clevr / "images" / "train" / x for x in (clevr / "test_images.txt").read_text().split()]
    flagged = [
        sum(detector.see(read_image(x)).is_foreign for x in paths) for paths in (photos, own)
    ]
    assert flagged[0] >= 39 and flagged[1] <= 1


def test_region_features_keep_their_detector(model):
    assert (Detector().folder.name, model.detector.folder.name) == ("detector", "solids")


def test_coco_results_are_scenes_and_a_doubtful_box_lowers_confidence(command, tmp_path):
    found = [(1, 0.99), (1, 0.97), (2, 0.99), (2, 0.6), (2, 0.05)]
    results = [
        {"image_id": 42, "category_id": kind, "bbox": [30 * index, 5, 20, 20], "score": score}
        for index, (kind, score) in enumerate(found)
    ]
    annotations = {
        "images": [{"id": 42, "file_name": "a.jpg"}, {"id": 43, "file_name": "b.jpg"}],
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
    }
    flags = {"scenes": write_json(tmp_path / "results.json", results)}

    def ask(name, **more):
        result = command("ask", "--json", question=f"How many {name} are there?", **flags | more)
        return json.loads(result.out)

    assert "no names" in ask("things")["warnings"][0]
    flags["glossary"] = write_json(tmp_path / "instances.json", annotations)
    cats, dogs, none = ask("cats", scene=42), ask("dogs", scene=42), ask("dogs", scene=43)
    assert (cats["answer"], dogs["answer"], none["answer"]) == ("2", "2", "0")
    assert dogs["confidence"] == pytest.approx(0.6 * cats["confidence"], abs=0.05)

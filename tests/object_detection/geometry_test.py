import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from glt_tf.core.errors import InputError
from glt_tf.data.detections import Detections
from glt_tf.data.picture_folder import read_names
from glt_tf.data.pictures import read_image
from glt_tf.tasks.clevr.scenes import Scene
from object_detection.clevr import geometry, shots
from object_detection.clevr.labels import Labelled, read_labelled
from object_detection.clevr.scoring import overlaps, score
from object_detection.training.sampling import Sampler


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_the_camera_is_recovered_from_pixel_coords(seed):
    (record,) = shots.new_scenes(1, seed)
    np.testing.assert_allclose(geometry.fit_camera(record), record["camera"], atol=0.06)
    boxes = geometry.derive_boxes(record) * ([geometry.HEIGHT, geometry.WIDTH] * 2)
    for (top, left, bottom, right), item in zip(boxes, record["objects"], strict=True):
        assert left < item["pixel_coords"][0] < right and top < item["pixel_coords"][1] < bottom


def test_scenes_from_another_camera_are_refused():
    (record,) = shots.new_scenes(1, 0)
    record["objects"][0]["pixel_coords"][0] += 40
    with pytest.raises(InputError, match="do not fit CLEVR's camera"):
        geometry.derive_boxes(record)
    del record["objects"][0]["pixel_coords"]
    with pytest.raises(InputError, match="pixel_coords"):
        geometry.derive_boxes(record)


def test_boxes_are_tight_on_real_images(real_data):
    """A lone coloured object's box is where its colour is."""
    clevr, errors = real_data / "clevr", []
    test_images = read_names(clevr / "test_images.txt")
    items = read_labelled(clevr / "images", clevr / "scenes/CLEVR_train_scenes.json", test_images)
    assert len(items) == 161
    outward = np.array([-1, -1, 1, 1])
    for item in items[:60]:
        pixels = read_image(item.path).astype(int)
        colored = np.ptp(pixels, axis=2) > 0.35 * pixels.max(axis=2)
        apart = (overlaps(item.boxes + 0.04 * outward, item.boxes) > 0).sum(1) == 1
        for index in np.flatnonzero(apart):
            box = item.boxes[index] * (pixels.shape[:2] * 2)
            top, left, bottom, right = (box + 6 * outward).astype(int).clip(0)
            rows, columns = np.nonzero(colored[top:bottom, left:right])
            if item.scene.attribute(index, "color") != "gray":
                seen = [rows.min(), columns.min(), rows.max() + 1, columns.max() + 1]
                errors.append(np.abs(np.add(seen, [top, left] * 2) - box).max())
    assert len(errors) > 40 and np.median(errors) < 1.5 and np.percentile(errors, 90) < 3


def test_augmented_boxes_follow_their_objects(tmp_path):
    pixels = np.full((320, 480, 3), 120, np.uint8)
    pixels[64:160, 48:192] = 255, 0, 0
    Image.fromarray(pixels).save(tmp_path / "a.png")
    scene = Scene(np.zeros((1, 4), np.int8), np.zeros((1, 2)))
    item = Labelled(tmp_path / "a.png", scene, np.array([[0.2, 0.1, 0.5, 0.4]]))
    sampler = Sampler([[item]], (224, 336), 0)
    centers = []
    for number in range(30):
        image, (box,) = sampler.whole(number)
        rows, columns = np.nonzero(np.ptp(image, axis=2) > 90)
        seen = [rows.min(), columns.min(), rows.max() + 1, columns.max() + 1]
        np.testing.assert_allclose(box * [224, 336, 224, 336], seen, atol=3)  # JPEG smears colour
        centers.append(box[1::2].mean())
    assert min(centers) < 0.4 and max(centers) > 0.6


def test_scores_count_misses_duplicates_and_wrong_attributes(tmp_path):
    scene = Scene(np.array([[0, 1, 0, 2], [1, 2, 1, 0], [0, 0, 0, 0]]), np.eye(3, 2) * [1, -1])
    boxes = np.array([[0, 0, 0.2, 0.2], [0.3, 0.3, 0.5, 0.5], [0.6, 0.6, 0.8, 0.8]])
    guess = Scene(
        np.array([[1, 2, 1, 0], [0, 5, 0, 2], [0, 5, 0, 2], [0] * 4]), scene.ground[[1, 0, 0, 2]]
    )
    seen = np.vstack([boxes[[1, 0, 0]], boxes[2] + 0.1])
    found = Detections(seen, np.ones(4), (), guess.objects().matrix(), (320, 480))
    scores = json.loads(json.dumps(score([(Labelled(tmp_path, scene, boxes), found)])))
    assert (scores["precision"], scores["recall"], scores["f1"]) == (2 / 4, 2 / 3, 4 / 7)
    assert scores["attributes"] == {"size": 1, "color": 0.5, "material": 1, "shape": 1}
    assert scores["relations"] == 1

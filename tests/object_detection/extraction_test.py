import shutil

import h5py
import numpy as np
import pytest

import glt_tf
from glt_tf.core.errors import InputError
from glt_tf.data.objects import REGION_FEATURES
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.tasks.clevr.detected import read_detections
from glt_tf.tasks.clevr.features import FeatureFile
from glt_tf.tasks.clevr.generator.writer import write_data_set
from glt_tf.tasks.clevr.pictured_data import pictured_data
from glt_tf.tasks.clevr.scenes import SceneFile
from object_detection import parts
from object_detection.detector import Detector
from tests.support import PICTURE, QUESTIONS


@pytest.fixture
def images(tmp_path, monkeypatch):
    """Three parts. Image 4 is unreadable, and there is no image 2."""
    monkeypatch.setattr(parts, "PART_SIZE", 2)
    folder = shutil.copytree(PICTURE.parent, tmp_path / "images")
    for index in (3, 10):
        shutil.copy(PICTURE, folder / f"scene_{index}.png")
    (folder / "scene_4.png").write_text("not a picture")
    return folder


def test_shards_and_a_stopped_run_end_in_one_file(command, images, tmp_path, monkeypatch):
    output, calls, detect = tmp_path / "features.h5", [], Detector.see

    def stopping(detector, path, kind):
        calls.append(path.stem)
        if calls.count("scene_4") == 1 and path.stem == "scene_4":
            raise KeyboardInterrupt
        return detect(detector, path, kind)

    def extract(**flags):
        return command("object_detection.extract", **{"images": images, "output": output} | flags)

    monkeypatch.setattr(Detector, "see", stopping)
    assert extract(shard="0/2").status == 130
    assert "another detector" in extract(kind="scene_graph").err
    assert "scene_4.png: not a PNG" in extract(shard="0/2").err and not output.exists()
    last = extract(shard="1/2")
    assert "MB of disk space" in last.err and "is complete" in last.out + extract().out
    assert sorted(calls) == [f"scene_{n}" for n in (0, 1, 10, 3, 4, 4)]
    assert not list(tmp_path.glob("*.parts"))
    with h5py.File(output) as file:
        assert (file["features"].shape, file["boxes"].shape) == ((11, 16, 256), (11, 16, 6))
    source, expected = (
        FeatureFile(output),
        read_detections(Detector().see(PICTURE, REGION_FEATURES)),
    )
    for image in ((0,), (3,), (10,), (99, "scene_10.jpg")):
        np.testing.assert_array_equal(source.objects(*image).matrix(), expected.matrix())
    for image, cause in (((2,), "no images for"), ((4,), "unreadable"), ((0, "x.png"), "no image")):
        with pytest.raises(InputError, match=cause):
            source.objects(*image)
    assert "exists already" in extract(kind="scene_graph").err
    assert "--shard" in extract(shard="2/2").err


def test_the_bundled_model_answers_from_extracted_attributes(command, images, tmp_path):
    output = tmp_path / "attributes.h5"
    command("object_detection.extract", images=images, output=output, kind="scene_graph")
    assert (
        "100.00%" in command("evaluate", questions=QUESTIONS, features=output).out.splitlines()[-1]
    )


def test_generated_questions_meet_their_own_scenes_features(command, tmp_path, monkeypatch):
    """The features here tell which image they belong to."""
    monkeypatch.setattr("glt_tf.data.training_data.BLOCK_SIZE", 5000)
    scenes = write_data_set(tmp_path, "clevr", "train", 1500, seed=0)[0]
    source, features = SceneFile(scenes), tmp_path / "features.h5"
    with h5py.File(features, "w") as file:
        table = file.create_dataset("features", (len(source.images()), 10, 256), "f")
        file.create_dataset("boxes", (len(table), 10, 6), "f")
        for index, _ in source.images():
            matrix = source.objects(index).matrix()
            table[index, : len(matrix), :18] = np.insert(matrix, 17, index / 1000, axis=1)
    bundled = glt_tf.load()
    data = pictured_data(bundled.spec.vocabulary, 900, 0, [(scenes, features)])
    (trained, _), (held_out, answers) = (
        x.batch(slice(5000)) for x in (data.make_block(0), data.validation)
    )
    assert not set(trained.objects[:, 0, 17]) & set(held_out.objects[:, 0, 17])
    logits = bundled.runner.logits(held_out._replace(objects=held_out.objects[..., :17]))
    assert np.mean(logits.argmax(axis=1) == answers) > 0.97

    flags = {
        "pictured_scenes": scenes,
        "pictured_features": features,
        "model_dir": tmp_path / "run",
    }
    result = command(
        "train",
        "--flagfile=configs/closure_pixels.flags",
        max_examples=256,
        validation_size=90,
        **flags,
    )
    assert result.status == 0, result.err
    assert glt_tf.load(tmp_path / "run").answer("How many cubes?", PICTURE).tree.denotation
    with pytest.raises(InputError, match="no such file"):
        pictured_data(Vocabulary.build((), ()), 9, 0, [(scenes, tmp_path / "none.h5")])

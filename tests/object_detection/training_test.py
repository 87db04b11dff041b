"""Rendering, and training a detector on what was rendered."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from glt_tf.core.errors import DivergedError, InputError
from glt_tf.data.pictures import read_image
from object_detection.clevr.labels import read_labelled
from object_detection.clevr.scoring import score
from object_detection.detector import Detector
from object_detection.networks import imagenet
from object_detection.networks.faster_rcnn import FasterRcnn, Layout
from object_detection.training.loop import Stage, fit
from object_detection.training.run import train_on_boxes
from object_detection.training.settings import NetworkSettings, OutputSettings
from tests.support import PICTURE, SCENES, write_json

BOXES = Path(__file__).parent / "boxes"


def test_rendering_resumes_and_the_pictures_show_their_scenes(command, tmp_path):
    def render(**flags):
        return command("object_detection.render", **{"output_dir": tmp_path, "samples": 4} | flags)

    assert "Drew 1 " in render(count=2, shard="1/2").out
    first = (tmp_path / "images" / "CLEVR_rendered_000001.png").stat().st_mtime_ns
    assert "Drew 2 " in render(count=3).out
    assert (tmp_path / "images" / "CLEVR_rendered_000001.png").stat().st_mtime_ns == first
    assert "other scenes" in render(count=3, seed=1).err
    assert "other scenes" in render(scenes=SCENES).err
    assert "not available" in render(variant="none").err
    assert read_image(tmp_path / "images" / "CLEVR_rendered_000002.png").shape == (320, 480, 3)
    flags = {"images": tmp_path / "images", "scenes": tmp_path / "scenes.json"}
    command(
        "object_detection.evaluate", report=tmp_path / "r.json", draw=tmp_path / "drawn", **flags
    )
    scores = json.loads((tmp_path / "r.json").read_text())
    assert scores["images"] == 3 == len(list((tmp_path / "drawn").iterdir()))
    assert scores["f1"] > 0.9 and scores["attributes"]["color"] > 0.9


@pytest.mark.slow
def test_a_small_detector_learns_one_picture(command, tmp_path):
    command("object_detection.render", scenes=SCENES, output_dir=tmp_path, samples=4, shard="0/2")
    flags = {"images": tmp_path / "images", "scenes": tmp_path / "scenes.json"}
    flags |= {"model_dir": tmp_path / "run", "resnet": 10, "image_height": 96, "anchor_size": 1.5}
    flags |= {"steps": 150, "batch_size": 2, "attribute_steps": 80, "filters": 32, "head_size": 64}
    flags |= {"min_score": 0, "max_objects": 5}  # Its scores are still low.
    result = command("object_detection.train", **flags)
    assert result.status == 0, result.err
    (item,) = read_labelled(flags["images"], flags["scenes"])
    scores = score([(item, Detector(tmp_path / "run").see(item.path))])
    assert scores["recall"] >= 0.6 and scores["attributes"]["color"] >= 0.6
    assert "another run (steps" in command("object_detection.train", **flags | {"steps": 9}).err
    assert "as many" in command("object_detection.train", **flags | {"scenes": "a,b"}).err


def test_the_loop_resumes_and_stops_on_nan(tmp_path):
    def run(folder, stop_at=None, target=1.0):
        weight = tf.Variable([0.0])

        def batches(step):
            def numbers():
                for number in range(step, 40):
                    if number == stop_at:
                        yield (np.nan,)
                    yield (target + number,)

            return tf.data.Dataset.from_generator(numbers, (tf.float32,))

        def loss(x):
            return tf.reduce_sum((weight - x) ** 2)

        fit(Stage("toy", [weight], [weight], batches, loss, 40, 0.1), folder)
        return float(weight[0])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("glt_tf.training.watch.CHECKPOINT_SECONDS", 0)
        with pytest.raises(DivergedError, match="step 18"):
            run(tmp_path / "broken", stop_at=17)
    assert run(tmp_path / "broken", stop_at=3) == run(tmp_path / "whole") > 1
    (tmp_path / "whole" / "toy.npz").write_bytes(b"half")
    with pytest.raises(InputError, match="damaged"):
        run(tmp_path / "whole")


@pytest.mark.parametrize(("depth", "blocks"), [(18, (2, 2, 2)), (50, (3, 4, 6))])
def test_imagenet_weights_reach_every_layer_of_the_backbone(tmp_path, depth, blocks):
    weights, growth = {}, 4 if depth == 50 else 1

    def add(conv, norm, *shape):
        weights[f"{conv}.weight"] = np.full(shape, 0.25, np.float32)
        for part in ("weight", "bias", "running_mean", "running_var"):
            weights[f"{norm}.{part}"] = np.full(shape[0], 0.25, np.float32)

    add("conv1", "bn1", channels := 64, 3, 7, 7)
    for stage, count in enumerate(blocks, 1):
        width = 32 << stage
        for block in (f"layer{stage}.{index}" for index in range(count)):
            shapes = [(width, channels, 3), (width, width, 3)]
            if depth == 50:
                shapes = [(width, channels, 1), (width, width, 3), (4 * width, width, 1)]
            for n, (out, into, size) in enumerate(shapes, 1):
                add(f"{block}.conv{n}", f"{block}.bn{n}", out, into, size, size)
            if channels != growth * width:
                add(
                    f"{block}.downsample.0", f"{block}.downsample.1", growth * width, channels, 1, 1
                )
            channels = growth * width
    safetensors.numpy.save_file(weights, tmp_path / "model.safetensors")
    settings = NetworkSettings(depth, str(tmp_path), frozen_levels=2, image_height=96)
    network = FasterRcnn(settings, Layout(settings.image_size))
    imagenet.assign_weights(network.backbone, imagenet.read_weights(str(tmp_path)))
    assert sum(np.all(w == 0.25) for w in network.backbone.get_weights()) == len(weights)
    frozen = sum(
        name.startswith(("conv1", "layer1")) and w.ndim == 4 for name, w in weights.items()
    )
    assert sum(w.shape.rank == 4 for w in network.backbone.non_trainable_weights) >= frozen
    assert network.backbone.trainable_weights
    del weights["layer3.1.conv2.weight"]
    with pytest.raises(InputError, match="do not fit"):
        imagenet.assign_weights(network.backbone, weights)
    with pytest.raises(InputError, match="cannot read"):
        imagenet.read_weights(str(PICTURE))


@pytest.mark.parametrize("classes", [(), ("brick",)])
def test_the_smallest_input_has_a_loss_and_detections(classes):
    settings = NetworkSettings(10, image_height=32, filters=8, head_size=8)
    layout = Layout(settings.image_size, classes, proposals=512 if classes else 64)
    network, pixels = FasterRcnn(settings, layout=layout), tf.zeros([*settings.image_size, 3])
    example = network.label(pixels, tf.constant([[0.1, 0.1, 0.8, 0.7]]), tf.constant([0]))
    assert 0 < network.loss(*tf.nest.map_structure(lambda x: x[None], example)) < np.inf
    boxes, scores, _ = network.classify(pixels)
    assert 0 < len(boxes) == len(scores) <= layout.proposals


def test_a_run_from_the_first_release_is_still_the_same_run(tmp_path, monkeypatch):
    """Its weights had no revision, and its boxes were taken as they were written."""
    boxes = shutil.copytree(BOXES / "exif", tmp_path / "boxes")
    shutil.copytree(BOXES / "plain", boxes, dirs_exist_ok=True)
    for name, suffix in itertools.product(("case", "swapped", "difficult"), (".xml", ".jpg")):
        shutil.copy(BOXES / name / f"a{suffix}", boxes / f"{name}{suffix}")
    stored = {"format_version": 1, "backbone_weights": "timm/r", "validation_images": 1}
    (tmp_path / "run").mkdir()
    write_json(tmp_path / "run" / "settings.json", stored | {"data": "bf576cbc1128e28e"})

    def stop(*_):
        raise KeyboardInterrupt

    def train(folder, weights):
        settings = NetworkSettings(backbone_weights=weights, validation_images=1)
        train_on_boxes(tmp_path / folder, boxes, None, settings, OutputSettings())

    monkeypatch.setattr("object_detection.training.fitting.fit_to_boxes", stop)
    for folder in ("run", "new", "new"):
        with pytest.raises(KeyboardInterrupt):
            train(folder, "timm/r@1a")
    for folder, weights in (("run", "timm/other@1a"), ("new", "timm/r@2b")):
        with pytest.raises(InputError, match="another run"):
            train(folder, weights)

"""Sets a detector's training up, runs both stages, and freezes the result."""

import dataclasses
import hashlib
import importlib.util
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from glt_tf.core import runtime
from glt_tf.core.errors import InputError
from glt_tf.training import run_folder
from object_detection.clevr import scoring
from object_detection.clevr.labels import Labelled, read_labelled
from object_detection.detector import Detector, save_detector
from object_detection.training.sampling import Sampler, read_canvas
from object_detection.training.settings import NetworkSettings, OutputSettings

WHITENING_IMAGES = 300  # from each set


def train(
    model_dir: str | Path,
    sets: Sequence[tuple[Path, Path]],
    settings: NetworkSettings = NetworkSettings(),
    output: OutputSettings = OutputSettings(),
    exclude: Collection[str] = (),
) -> tuple[float, list[dict[str, Any]]]:
    """Trains a detector in `model_dir`, or resumes the same run there.

    Args:
        model_dir: Becomes a folder that `Detector` loads.
        sets: Each is a folder of images, and their scenes.
        settings: The networks and the recipe.
        output: May differ from the last time, which only freezes the networks again.
        exclude: The stems of images that are neither trained nor validated on.

    Returns:
        The seconds of training, and the scores on each set's held-out images.
    """
    if not importlib.util.find_spec("official"):
        raise InputError('training a detector needs tf-models: pip install ".[detector]"')
    folder, identity = Path(model_dir).expanduser(), dataclasses.asdict(settings)
    del identity["mixed_precision"]
    run_folder.check_free_or_same(folder, identity)
    splits = [_split(read_labelled(*paths, exclude), settings.validation_images) for paths in sets]
    training = [pictures for pictures, _ in splits]
    digest = hashlib.sha256()
    for item in (item for pictures in training for item in pictures):
        digest.update(item.path.stem.encode(errors="replace") + item.scene.values.tobytes())
    with run_folder.claim(folder, identity | {"data": digest.hexdigest()[:16]}):
        seconds = _train_and_freeze(folder, training, settings, output)
    detector = Detector(folder)
    found = ([(item, detector.detect(item.path)) for item in held_out] for _, held_out in splits)
    return seconds, list(map(scoring.score, found))


def _split(pictures: list[Labelled], held_out: int) -> tuple[list[Labelled], list[Labelled]]:
    """At most a quarter is held out."""
    order = np.random.default_rng(0).permutation(len(pictures))
    parts = np.split(order, [min(held_out, len(pictures) // 4)])
    return [pictures[i] for i in parts[1]], [pictures[i] for i in parts[0]]


def _train_and_freeze(
    folder: Path, sets: list[list[Labelled]], settings: NetworkSettings, output: OutputSettings
) -> float:
    runtime.start_tensorflow()
    import keras
    import tensorflow as tf
    import tf_keras

    from object_detection.clevr import attributes
    from object_detection.clevr.attribute_stage import attribute_stage
    from object_detection.networks import imagenet
    from object_detection.networks.faster_rcnn import FasterRcnn
    from object_detection.networks.pipeline import Pipeline, Whitening
    from object_detection.training.loop import fit
    from object_detection.training.stages import box_stage

    tf_keras.utils.set_random_seed(settings.seed)
    keras.utils.set_random_seed(settings.seed)
    sampler = Sampler(sets, settings.seed)
    boxes = FasterRcnn(settings, "mixed_bfloat16" if settings.mixed_precision else "float32")
    stage = box_stage(boxes, sampler, settings)
    if settings.backbone_weights and not stage.checkpoint(folder).exists():
        imagenet.assign_weights(boxes.backbone, imagenet.read_weights(settings.backbone_weights))
    seconds = fit(stage, folder)
    namer = attributes.build_network()
    seconds += fit(attribute_stage(namer, sampler, settings), folder)

    if settings.mixed_precision:  # Not every CPU runs bfloat16.
        trained, boxes = boxes, FasterRcnn(settings)
        for source, target in zip(trained.variables, boxes.variables, strict=True):
            target.assign(source.numpy())
    pipeline = Pipeline(boxes, namer, settings.image_size, output)
    signature = [tf.TensorSpec([None, None, 3], tf.uint8), tf.TensorSpec([None, 4])]
    pool = tf.function(pipeline.pooled, signature, autograph=False)
    items = (item for pictures in sets for item in pictures[:WHITENING_IMAGES] if len(item.scene))
    with runtime.hide_native_logs():
        pooled = np.concatenate([pool(np.asarray(read_canvas(x.path)), x.boxes) for x in items])
        graph = pipeline.freeze(Whitening.fit(pooled, output.feature_size))
    save_detector(folder, graph.SerializeToString(), output.max_objects, output.feature_size)
    return seconds

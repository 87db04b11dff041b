"""Trains a detector's networks in a folder that the caller has claimed, and freezes them."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras

from glt_tf.core import runtime
from glt_tf.core.files import atomic_path, write_json
from glt_tf.models.saved import FORMAT_VERSION
from object_detection.annotations.annotated import Annotated
from object_detection.clevr import attributes
from object_detection.clevr.attribute_stage import attribute_stage
from object_detection.clevr.labels import Labelled
from object_detection.detector import DESCRIPTION_FILE, GRAPH_FILE, Detector
from object_detection.networks import imagenet
from object_detection.networks.faster_rcnn import FasterRcnn, Layout
from object_detection.networks.freezing import freeze, thaw
from object_detection.networks.looks import Looks
from object_detection.networks.pipeline import Pipeline, Whitening
from object_detection.training.loop import Stage, fit
from object_detection.training.sampling import OwnSampler, Sampler, as_saved, read_canvas
from object_detection.training.settings import NetworkSettings, OutputSettings

_LOOKS, _WHITENING_IMAGES = 100, 300  # pictures from each set
_IMAGE = tf.TensorSpec([None, None, 3], tf.uint8)


def fit_to_scenes(
    folder: Path,
    sets: Sequence[Sequence[Labelled]],
    settings: NetworkSettings,
    output: OutputSettings,
) -> float:
    """Returns the seconds of training."""
    sampler = Sampler(sets, settings.image_size, settings.seed)
    pipeline, seconds = _fit_networks(
        folder, sampler, Layout(settings.image_size), settings, output
    )
    pool = tf.function(pipeline.pooled, [_IMAGE, tf.TensorSpec([None, 4])], autograph=False)
    items = (item for pictures in sets for item in pictures[:_WHITENING_IMAGES] if len(item.scene))
    with runtime.hide_native_logs():
        pooled = np.concatenate([pool(np.asarray(read_canvas(x.path)), x.boxes) for x in items])
    _save(folder, pipeline, sets, Whitening.fit(pooled, output.feature_size))
    return seconds


def fit_to_boxes(
    folder: Path, pictures: Sequence[Annotated], settings: NetworkSettings, output: OutputSettings
) -> float:
    """Returns the seconds of training."""
    layout = _layout_for(pictures, settings)
    sampler = OwnSampler(pictures, layout.classes, layout.image_size, settings.seed)
    pipeline, seconds = _fit_networks(folder, sampler, layout, settings, output)
    _save(folder, pipeline, [pictures], None)
    return seconds


def _layout_for(pictures: Sequence[Annotated], settings: NetworkSettings) -> Layout:
    """The input has the pictures' usual proportions, and the anchors have the boxes'."""
    tallness = np.median([item.size[0] / item.size[1] for item in pictures]).clip(1 / 8, 8)
    side, stride = math.sqrt(math.prod(settings.image_size)), 1 << settings.max_level
    height, width = (
        stride * max(2, round(side * tallness**power / stride)) for power in (0.5, -0.5)
    )
    extents = np.concatenate([(x.boxes[:, 2:] - x.boxes[:, :2]) * x.size for x in pictures])
    shapes = np.quantile(np.log2(extents[:, 1] / extents[:, 0]), [0.05, 0.5, 0.95])
    most = max(len(item.boxes) for item in pictures)
    return Layout(
        (height, width),
        classes=tuple(sorted({name for item in pictures for name in item.names})),
        most_boxes=most,
        anchor_ratios=tuple((2 ** np.unique(shapes.round().clip(-3, 3))).tolist()),
        proposals=max(512, 3 * most),
    )


def _fit_networks(
    folder: Path,
    sampler: Sampler | OwnSampler,
    layout: Layout,
    settings: NetworkSettings,
    output: OutputSettings,
) -> tuple[Pipeline, float]:
    tf_keras.utils.set_random_seed(settings.seed)
    keras.utils.set_random_seed(settings.seed)
    boxes = FasterRcnn(
        settings, layout, "mixed_bfloat16" if settings.mixed_precision else "float32"
    )
    stages, namer = [_box_stage(boxes, sampler, settings)], None
    if isinstance(sampler, Sampler):
        namer = attributes.build_network()
        stages.append(attribute_stage(namer, sampler, settings))
    pipeline = Pipeline(boxes, namer, output)
    if settings.init_from and not stages[-1].checkpoint(folder).exists():
        thaw(Detector(settings.init_from).graph, pipeline.outputs, settings.init_from)
    elif settings.backbone_weights and not stages[0].checkpoint(folder).exists():
        imagenet.assign_weights(boxes.backbone, imagenet.read_weights(settings.backbone_weights))
    seconds = sum(fit(stage, folder) for stage in stages)
    if settings.mixed_precision:  # Not every CPU runs bfloat16.
        plain = FasterRcnn(settings, layout)
        for source, target in zip(boxes.variables, plain.variables, strict=True):
            target.assign(source.numpy())
        pipeline = Pipeline(plain, namer, output)
    return pipeline, seconds


def _box_stage(
    network: FasterRcnn, sampler: Sampler | OwnSampler, settings: NetworkSettings
) -> Stage:
    signature = [tf.TensorSpec([*network.layout.image_size, 3], tf.uint8), tf.TensorSpec([None, 4])]
    if network.layout.classes:
        signature.append(tf.TensorSpec([None], tf.int32))

    def batches(step: int) -> tf.data.Dataset:
        pictures = tf.data.Dataset.from_generator(
            lambda: map(sampler.whole, itertools.count(step * settings.batch_size)),
            output_signature=tuple(signature),
        )
        return pictures.map(network.label).batch(settings.batch_size, drop_remainder=True)

    return Stage(
        "box",
        network.variables,
        network.model.trainable_variables,
        batches,
        lambda pixels, labels: network.loss(tf.cast(pixels, tf.float32), labels),
        settings.steps,
        settings.learning_rate,
    )


def _save(
    folder: Path,
    pipeline: Pipeline,
    sets: Sequence[Sequence[Labelled | Annotated]],
    whitening: Whitening | None,
) -> None:
    look = tf.function(pipeline.look, [_IMAGE], autograph=False)
    spread = (pictures[:: len(pictures) // _LOOKS or 1] for pictures in sets)
    paths = [item.path for pictures in spread for item in pictures]
    pictures = np.arange(max(len(paths), _LOOKS)) % len(paths)  # A few stand in many times.
    with runtime.hide_native_logs():
        copies = np.array([look(as_saved(paths[x], number)) for number, x in enumerate(pictures)])
        looks = Looks.fit(copies, pictures)
        graph = freeze(lambda image: pipeline.outputs(image, whitening, looks))
    with atomic_path(folder / GRAPH_FILE) as partial:
        partial.write_bytes(graph.SerializeToString())
    description = {
        "format_version": FORMAT_VERSION,
        "max_objects": pipeline.settings.max_objects,
        "feature_size": pipeline.settings.feature_size if whitening else 0,
        "classes": pipeline.boxes.layout.classes,
        "min_score": pipeline.settings.min_score,
    }
    write_json(folder / DESCRIPTION_FILE, description)

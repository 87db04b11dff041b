"""Faster R-CNN from tf-models, with a user's classes or with one for all of CLEVR's solids.

These are tf-keras (Keras 2) layers. They meet Keras 3 ones only inside a `tf.function`.
"""

import dataclasses
from typing import Any

import tensorflow as tf
import tf_keras
from official.vision.configs import maskrcnn as configs
from official.vision.modeling import backbones, factory
from official.vision.ops import anchor, preprocess_ops
from official.vision.tasks.maskrcnn import MaskRCNNTask

from glt_tf.data.objects import MAX_OBJECTS
from object_detection.training.settings import NetworkSettings

MIN_LEVEL = 3
ANCHOR_SCALES = 2
SAMPLED_REGIONS = 64
_TRAINED_PROPOSALS = 128
_JITTERED, _JITTER = 96, 0.14  # regions made from the true boxes, and their error, by their size


@dataclasses.dataclass(frozen=True)
class Layout:
    """What the training pictures decide about the network.

    Attributes:
        image_size: Its input's height and width.
        classes: Their names. With none, everything is of one class.
        most_boxes: In a training picture.
        anchor_ratios: Widths over heights.
        proposals: How many regions of a picture are classified, after training.
    """

    image_size: tuple[int, int]
    classes: tuple[str, ...] = ()
    most_boxes: int = MAX_OBJECTS
    anchor_ratios: tuple[float, ...] = (1.0,)  # for objects that are about square
    proposals: int = SAMPLED_REGIONS


class FasterRcnn:
    """Pixels are floats from 0 to 255, at `layout.image_size`. Boxes are fractions of that."""

    def __init__(self, settings: NetworkSettings, layout: Layout, dtype: str = "float32") -> None:
        self._settings, self.layout = settings, layout
        self._task = MaskRCNNTask(_task_config(settings, layout))
        self._extent = tf.constant(layout.image_size * 2, tf.float32)
        config = self._task.task_config.model
        specs = tf_keras.layers.InputSpec(shape=[None, *layout.image_size, 3])
        # Only the backbone, which is most of the work. Box coordinates need float32.
        tf_keras.mixed_precision.set_global_policy(dtype)
        try:
            whole = backbones.factory.build_backbone(specs, config.backbone, config.norm_activation)
        finally:
            tf_keras.mixed_precision.set_global_policy("float32")
        # Levels that the pyramid does not read would be computed in vain.
        top = settings.backbone_level or settings.max_level
        levels = {k: x for k, x in whole.output.items() if int(k) <= top}
        self.backbone = tf_keras.Model(whole.input, levels)
        self.backbone.output_specs = {level: x.shape for level, x in levels.items()}
        self.model = factory.build_maskrcnn(specs, config, backbone=self.backbone)
        self._regions = self.model.roi_generator = _Regions(self.model.roi_generator)
        self.classify(tf.zeros([*layout.image_size, 3]))  # makes the head's weights
        self.variables = list(self.model.variables)
        for layer in self.backbone.layers if settings.frozen_levels else ():
            if settings.frozen_levels == 1 and isinstance(layer, tf_keras.layers.MaxPool2D):
                break
            layer.trainable = False
            if layer.name == f"block_group_l{settings.frozen_levels}":
                break

    def label(
        self, pixels: tf.Tensor, boxes: tf.Tensor, classes: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, dict[str, Any]]:
        """One picture's training targets, from its `boxes` [objects, 4] and `classes`, from 0."""
        settings, layout, boxes = self._settings, self.layout, boxes * self._extent
        anchors = anchor.build_anchor_generator(
            MIN_LEVEL,
            settings.max_level,
            ANCHOR_SCALES,
            list(layout.anchor_ratios),
            settings.anchor_size,
        )(image_size=layout.image_size)
        classes = tf.ones_like(boxes[:, 0]) if classes is None else tf.cast(classes + 1, tf.float32)
        # The labeller needs a box even in an empty picture, and takes -1 for padding.
        boxes, classes = (
            preprocess_ops.clip_or_pad_to_fixed_size(x, layout.most_boxes, -1)
            for x in (boxes, classes)
        )
        real = tf.maximum(tf.math.count_nonzero(classes > 0, dtype=tf.int32), 1)
        count = sum(level.shape.num_elements() // 4 for level in anchors.values())
        sampled = min(512 if layout.classes else 128, count)  # A small input has few anchors.
        labeler = anchor.RpnAnchorLabeler(0.6, 0.3, rpn_batch_size_per_im=sampled)
        scores, offsets = labeler.label_anchors(anchors, boxes[:real], classes[:real, None])
        return pixels, {
            "anchor_boxes": anchors,
            "rpn_score_targets": scores,
            "rpn_box_targets": offsets,
            "gt_boxes": boxes,
            "gt_classes": classes,
        }

    def loss(self, pixels: tf.Tensor, labels: dict[str, Any]) -> tf.Tensor:
        """For a batch of what `label` returns."""
        given = {name: labels[name] for name in ("anchor_boxes", "gt_boxes", "gt_classes")}
        if self.layout.classes:
            self._regions.more = _jittered(labels["gt_boxes"], labels["gt_classes"])
        outputs = self._call(pixels, training=True, **given)
        return self._task.build_losses(outputs, labels)["total_loss"]

    def classify(self, pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, list[tf.Tensor]]:
        """A picture's candidate boxes [n, 4], scores [n, classes], and the backbone's maps."""
        outputs = self._call(pixels[None], training=False)
        boxes = tf.reshape(outputs["decoded_boxes"], [-1, 4]) / self._extent
        scores = tf.reshape(outputs["decoded_box_scores"], [-1, len(self.layout.classes) or 1])
        if self.layout.classes:
            # The head learned from the first proposals alone, and misjudges the plain background
            # among later ones. Those count only if they are nearly as likely as the best.
            objectness = tf.reshape(self._regions.scores, [-1, 1])
            is_first = tf.range(objectness.shape[0])[:, None] < _TRAINED_PROPOSALS
            scores *= tf.cast(is_first | (objectness >= 0.9 * objectness[0]), scores.dtype)
        return boxes, scores, [x for _, x in sorted(outputs["backbone_features"].items())]

    def _call(self, pixels: tf.Tensor, **options: Any) -> dict[str, Any]:
        shapes = tf.tile(self._extent[None, :2], [pixels.shape[0], 1])
        normalized = (pixels - preprocess_ops.MEAN_RGB) / preprocess_ops.STDDEV_RGB
        return dict(self.model(normalized, image_shape=shapes, **options))


class _Regions:
    """tf-models' proposals, and `more` of them for one call."""

    def __init__(self, propose: Any) -> None:
        self._propose = propose
        self.more: tf.Tensor | None = None
        self.scores: tf.Tensor | None = None  # of the last call's

    def __call__(self, *inputs: Any, **options: Any) -> tuple[tf.Tensor, tf.Tensor]:
        regions, scores = self._propose(*inputs, **options)
        more, self.more, self.scores = self.more, None, scores
        return regions if more is None else tf.concat([regions, more], axis=1), scores


def _jittered(boxes: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
    """Regions near the true `boxes` [batch, n, 4], with as many for each class in a picture.

    Proposals crowd around large and common objects, so the head would seldom see the others.
    """
    alike = tf.reduce_sum(tf.cast(classes[:, None] == classes[..., None], tf.float32), axis=2)
    chosen = tf.random.categorical(tf.where(classes > 0, -tf.math.log(alike), -30.0), _JITTERED)
    boxes = tf.gather(boxes, chosen, batch_dims=1)
    extent = tf.tile(boxes[..., 2:] - boxes[..., :2], [1, 1, 2])
    return boxes + extent * tf.random.truncated_normal(boxes.shape, stddev=_JITTER)


def _task_config(settings: NetworkSettings, layout: Layout) -> configs.MaskRCNNTask:
    task = configs.MaskRCNNTask()
    task.model.override(
        {
            "num_classes": 1 + (len(layout.classes) or 1),  # with the background
            "input_size": [*layout.image_size, 3],
            "include_mask": False,
            "min_level": MIN_LEVEL,
            "max_level": settings.max_level,
            "anchor": {
                "num_scales": ANCHOR_SCALES,
                "aspect_ratios": list(layout.anchor_ratios),
                "anchor_size": settings.anchor_size,
            },
            "backbone": {"resnet": {"model_id": settings.resnet}},
            "decoder": {"fpn": {"num_filters": settings.filters}},
            "rpn_head": {"num_filters": settings.filters},
            "detection_head": {
                "num_convs": 0,
                "num_fcs": 2,
                "fc_dims": settings.head_size,
                "class_agnostic_bbox_pred": True,
            },
            "roi_generator": {
                "pre_nms_top_k": 400,
                "num_proposals": min(layout.proposals, _TRAINED_PROPOSALS),
                "test_pre_nms_top_k": max(400, 4 * layout.proposals),
                "test_num_proposals": layout.proposals,
                "use_batched_nms": True,
            },
            "roi_sampler": {
                "num_sampled_rois": _JITTERED if layout.classes else SAMPLED_REGIONS,
                "foreground_fraction": 0.4,
            },
            # `pipeline` suppresses duplicates, with ops that freeze.
            "detection_generator": {"apply_nms": False},
            "norm_activation": {"norm_momentum": 0.95, "norm_epsilon": 1e-5, "use_sync_bn": False},
        }
    )
    return task

"""SigLIP (Zhai et al., 2023), which gives a picture and a text that fits it like vectors."""

import numpy as np
import tensorflow as tf

from object_detection.photos.transformer import (
    Attention,
    Encoder,
    FeedForward,
    Frozen,
    Linear,
    Norm,
    Patches,
    Stored,
    Style,
)

_STYLE = Style(lambda x: tf.nn.gelu(x, approximate=True), epsilon=1e-6)
_END = 1  # the token that ends a text, and pads it


class SiglipImage(Frozen):
    """From a picture and boxes [boxes, 4] to a vector of length 1 for each box.

    The picture is encoded once. Its pooling then attends to a patch as far as a box covers it.
    """

    def __init__(self, stored: Stored) -> None:
        super().__init__()
        tower, head = stored / "vision_model", stored / "vision_model.head"
        self.patches = Patches(tower / "embeddings", (0.5,), (0.5,))
        self.encoder = Encoder(tower, _STYLE)
        self.norm = Norm(tower / "post_layernorm", _STYLE)
        self.probe = self.hold(head.read("probe")[0])
        joined = (np.split(head.read(f"attention.in_proj_{x}"), 3) for x in ("weight", "bias"))
        query, key, value = map(Linear, *joined)
        self.attention = Attention(query, key, value, Linear.of(head / "attention.out_proj"))
        self.head_norm = Norm(head / "layernorm", _STYLE)
        self.feed_forward = FeedForward(head / "mlp", _STYLE)

    def call(self, image: tf.Tensor, boxes: tf.Tensor) -> tf.Tensor:
        x = self.norm(self.encoder(self.patches(image)))
        bias = tf.math.log(coverage(boxes, self.patches.side) + 1e-12)
        pooled = self.attention(self.probe, x, bias)
        return tf.math.l2_normalize(pooled + self.feed_forward(self.head_norm(pooled)), axis=1)


def coverage(boxes: tf.Tensor, side: int) -> tf.Tensor:
    """The share of each cell of a square grid that lies within each box. [boxes, side²]"""
    starts, scaled = tf.range(side, dtype=tf.float32), boxes[..., None] * side
    spans = tf.minimum(scaled[:, 2:], starts + 1) - tf.maximum(scaled[:, :2], starts)
    down, across = tf.unstack(tf.nn.relu(spans), axis=1)
    return tf.reshape(down[:, :, None] * across[:, None], [-1, side**2])


class SiglipText(Frozen):
    """From token ids, without the mark at their end, to a vector of length 1."""

    def __init__(self, stored: Stored) -> None:
        super().__init__()
        tower = stored / "text_model"
        self.tokens = self.hold(tower.read("embeddings.token_embedding.weight"))
        self.positions = self.hold(tower.read("embeddings.position_embedding.weight"))
        self.encoder = Encoder(tower, _STYLE)
        self.norm = Norm(tower / "final_layer_norm", _STYLE)
        self.head = Linear.of(tower / "head")

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        length = self.positions.shape[0]  # It was trained to attend to the padding too.
        ids = tf.concat([ids[: length - 1], tf.fill([length], _END)], axis=0)[:length]
        x = self.encoder(tf.gather(self.tokens, tf.ensure_shape(ids, [length])) + self.positions)
        return tf.math.l2_normalize(self.head(self.norm(x[-1:]))[0])

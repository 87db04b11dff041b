"""One hop of the open CAN: each mention reads its own sentence, and then others."""

from typing import NamedTuple

import keras
import tensorflow as tf

from glt_tf.tasks.stories.layers.basics import dense, normalized
from glt_tf.tasks.stories.open_can.resolver import nearest_first

HEAD_SIZE = 16
NEAR_HEADS, REACH = 2, 4  # Mentions further apart in a sentence count as this far.
BACK_HEADS, AHEAD_HEADS = 3, 2  # The last of each reads any mention, and the rest its own entity's.


class Routes(NamedTuple):
    """Which mentions may read which. Each is [batch, heads, mentions, mentions]."""

    near: tf.Tensor
    back: tf.Tensor
    ahead: tf.Tensor

    @classmethod
    def of(cls, entities: tf.Tensor, lines: tf.Tensor, present: tf.Tensor) -> "Routes":
        """From `Resolver`'s shares, and each mention's sentence [batch, mentions]."""
        order = tf.range(tf.shape(lines)[1])
        earlier, later = order < order[:, None], order > order[:, None]
        real = present[:, None] & present[:, :, None]
        same = tf.minimum(tf.matmul(entities, entities, transpose_b=True), 1)
        near = tf.cast(real & (earlier | later) & (lines[:, None] == lines[:, :, None]), same.dtype)
        before, after = (tf.cast(real & side, same.dtype) for side in (earlier, later))
        back = tf.stack([same * before] * (BACK_HEADS - 1) + [before], axis=1)
        ahead = tf.stack([same * after] * (AHEAD_HEADS - 1) + [after], axis=1)
        return cls(near[:, None], back, ahead)


@keras.saving.register_keras_serializable(package="glt_tf")
class MentionHop(keras.layers.Layer):
    """Like `Hop`, a head goes through the story in order and stops at the first mention that fits.

    Call arguments:
        x: [batch, mentions, hidden]
        routes: `Routes`.
        gates: Ones, on what each mention tells other sentences. Their gradient shows what an
            answer rests on. [batch, mentions]
    """

    def build(self, x_shape: tuple[int, ...]) -> None:
        hidden, far = x_shape[-1], BACK_HEADS + AHEAD_HEADS
        self.near = dense(NEAR_HEADS * 4 * HEAD_SIZE, hidden, "near")
        normal = keras.initializers.RandomNormal(stddev=1)
        self.offset_bias = self.add_weight((NEAR_HEADS, 2 * REACH + 1), normal, name="offset_bias")
        self.merge_near = dense(hidden, NEAR_HEADS * 2 * HEAD_SIZE, "merge_near")
        self.far = dense(far * (3 * HEAD_SIZE + 1), hidden, "far")
        self.merge_far = dense(hidden, far * HEAD_SIZE, "merge_far")
        self.expand = dense(2 * hidden, hidden, "expand", "relu")
        self.contract = dense(hidden, 2 * hidden, "contract")

    def call(self, x: tf.Tensor, routes: Routes, gates: tf.Tensor | None = None) -> tf.Tensor:
        shape, flat = tf.shape(x), tf.reshape(x, [-1, x.shape[-1]])

        def heads(layer: keras.layers.Dense, count: int, *sizes: int) -> list[tf.Tensor]:
            parts = tf.reshape(layer(normalized(flat)), [shape[0], shape[1], count, sum(sizes)])
            return list(tf.split(tf.transpose(parts, [0, 2, 1, 3]), sizes, axis=3))

        def merged(layer: keras.layers.Dense, read: tf.Tensor) -> tf.Tensor:
            return layer(tf.reshape(tf.transpose(read, [0, 2, 1, 3]), [-1, layer.kernel.shape[0]]))

        queries, keys, values = heads(self.near, NEAR_HEADS, HEAD_SIZE, HEAD_SIZE, 2 * HEAD_SIZE)
        order = tf.range(shape[1])
        offsets = tf.clip_by_value(order - order[:, None], -REACH, REACH) + REACH
        bias = tf.gather(tf.convert_to_tensor(self.offset_bias), offsets, axis=1)
        scores = tf.matmul(queries / HEAD_SIZE**0.5, keys, transpose_b=True) + bias
        flat += merged(self.merge_near, (tf.sigmoid(scores) * routes.near) @ values)

        split = [BACK_HEADS, AHEAD_HEADS]
        queries, keys, values, stops = heads(self.far, sum(split), *[HEAD_SIZE] * 3, 1)
        if gates is not None:
            values *= gates[:, None, :, None]
        fits = tf.sigmoid(tf.matmul(queries / HEAD_SIZE**0.5, keys, transpose_b=True))
        stops = tf.linalg.matrix_transpose(tf.sigmoid(stops + 3))
        parts = (tf.split(part, split, axis=1) for part in (fits, stops, values))
        read = [
            nearest_first(fit * route, stop, route is routes.back) @ value
            for route, fit, stop, value in zip((routes.back, routes.ahead), *parts, strict=True)
        ]
        flat += merged(self.merge_far, tf.concat(read, axis=1))
        flat += self.contract(self.expand(normalized(flat)))
        return tf.ensure_shape(tf.reshape(flat, shape), x.shape)

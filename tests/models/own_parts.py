"""Parts as a user would write them. Importing this registers them."""

import keras
import tensorflow as tf

import glt_tf


@glt_tf.register_module("BLEND")
class Blend(glt_tf.DenotationModule):
    """It has a weight that is made on the first call, and one that is never trained."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.gate = keras.layers.Dense(1, "sigmoid")
        self.frozen = self.add_weight((1,), "random_normal", trainable=False)

    def call(self, span, left, right, objects):
        return self.gate(span + self.frozen) * (1 - left * right)


@glt_tf.register_module("FOLLOW")
class Relate(glt_tf.DenotationModule):
    """Follows edges from the right child's objects, in the direction that the left child names."""

    def per_scene(self, objects, features):
        across = features[..., -1]
        return {"edges": tf.cast(across[:, None] < across[:, :, None], tf.float32)}

    def call(self, span, left, right, objects, prepared, left_direction):
        along, against = (tf.matmul(right, prepared["edges"], transpose_b=t) for t in (False, True))
        return tf.minimum(left_direction * along + (1 - left_direction) * against, 1)


@glt_tf.register_grounding("directed")
class Directed(glt_tf.Grounding):
    def word_traits(self, words, tokens):
        return {"direction": tf.cast(tokens % 2, words.dtype)[..., None]}


@glt_tf.register_composition("summed")
class Summed(glt_tf.Composition):
    def build(self, left_shape):
        super().build(left_shape)
        self.dense = keras.layers.Dense(left_shape[-1], "tanh")

    def call(self, left, right, width, split_bias):
        return self.mix_splits(self.dense(left + 2 * right), width, split_bias)


@glt_tf.register_composition("unmasked")
class Unmasked(glt_tf.Composition):
    """It takes no mask, so it must never be shown padding."""

    def call(self, left, right, width=2):
        return super().call(left, right, width)


@glt_tf.register_head("linear")
class Linear(glt_tf.Part):
    def __init__(self, num_answers, **kwargs):
        super().__init__(**kwargs)
        self.out = keras.layers.Dense(num_answers)

    @classmethod
    def for_model(cls, config, num_answers, name):
        return cls(num_answers, name=name)

    def call(self, span, denotations, objects, direction):
        return self.out(tf.concat([span, tf.reduce_sum(denotations, -1), direction], -1))


ALL = {
    "modules": (*glt_tf.MODULES, "BLEND", "FOLLOW"),
    "composition": "summed",
    "grounding": "directed",
    "head": "linear",
}

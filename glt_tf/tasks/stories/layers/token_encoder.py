"""The span CAN's reading of words: pretrained vectors, and each word's neighbours."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.base import Layer
from glt_tf.layers.dropout import NO_DROPOUT, Dropout
from glt_tf.tasks.stories.any_story import tokens as columns
from glt_tf.tasks.stories.layers.basics import dense, normalized

_REACHES = (1, 2, 4, 1)
_TAUGHT = 2048  # The first words have a learned vector beside their pretrained one.
_STEADY = 293  # The very first are function words, which dropout leaves alone.
_FAMILIAR = 640  # Up to here they are common verbs, which keep their pretrained vector.
_KINDS = {columns.TAG: columns.TAGS, columns.SHAPE: columns.SHAPES, columns.GENDER: columns.GENDERS}


@keras.saving.register_keras_serializable(package="glt_tf")
class TokenEncoder(Layer):
    """Dilated convolutions within each text. Texts lie end to end, so none is padded.

    Call arguments:
        tokens: See `any_story.tokens`. [tokens, columns]
        texts: Which text each is in. [tokens]
        dropout: Hides whole words too, so that an unseen word is read from its neighbours.

    Returns:
        [tokens, hidden]
    """

    def __init__(self, vocabulary_size: int, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size, self.hidden_size = vocabulary_size, hidden_size
        hidden, inner = hidden_size, hidden_size * 3 // 2
        shape, normal = (vocabulary_size, columns.VECTOR_SIZE), keras.initializers.RandomNormal
        self.vectors = self.add_weight(
            shape, "zeros", "float16", trainable=False, autocast=False, name="vectors"
        )
        self.taught = self.add_weight((_TAUGHT, hidden), normal(stddev=0.2), name="taught")
        self.kinds = self.add_weight(
            (sum(_KINDS.values()), hidden), normal(stddev=0.3), name="kinds"
        )
        self.project = dense(hidden, columns.VECTOR_SIZE, "project")
        self.gather = [
            dense(inner, 3 * hidden, f"gather_{i}", "relu") for i in range(len(_REACHES))
        ]
        self.merge = [dense(hidden, inner, f"merge_{i}") for i in range(len(_REACHES))]
        self.built = True

    def pretrained(self, words: tf.Tensor) -> tf.Tensor:
        """Unit vectors, or zeros for a word that has none."""
        return tf.cast(tf.gather(self.vectors.value, words), tf.float32)

    def call(self, tokens: tf.Tensor, texts: tf.Tensor, dropout: Dropout = NO_DROPOUT) -> tf.Tensor:
        words = tokens[:, columns.WORD]
        kept = [dropout.at(i)(tf.ones_like(words, tf.float32)) > 0 for i in range(3)]
        has_vector = (words < _FAMILIAR) | kept[0]
        is_taught = (words < _STEADY) | ((words < _TAUGHT) & kept[0] & kept[1] & kept[2])
        x = self.project(self.pretrained(tf.where(has_vector, words, 0)) * 8)
        x += tf.gather(tf.convert_to_tensor(self.taught), tf.where(is_taught, words, 0))
        kinds = [tf.one_hot(tokens[:, column], count) for column, count in _KINDS.items()]
        x = dropout.at(3)(x + tf.concat(kinds, axis=1) @ self.kinds)
        for reach, gather, merge in zip(_REACHES, self.gather, self.merge, strict=True):
            own = normalized(x)
            padded = tf.pad(own, [[reach, reach], [0, 0]])
            around = tf.pad(texts, [[reach, reach]], constant_values=-1)
            sides = [
                padded[side] * tf.cast(around[side] == texts, x.dtype)[:, None]
                for side in (slice(-2 * reach), slice(2 * reach, None))
            ]
            x += merge(gather(tf.concat([own, *sides], axis=1)))
        return dropout.at(4)(normalized(x))

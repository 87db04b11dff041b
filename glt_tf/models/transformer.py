"""The baseline without a chart: a Transformer encoder over the words and any objects."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.dropout import NO_DROPOUT, Dropout
from glt_tf.layers.object_encoder import ObjectEncoder
from glt_tf.layers.self_attention import SelfAttention, positions
from glt_tf.layers.width_norm import EPSILON
from glt_tf.models.base import BaseModel
from glt_tf.models.config import TransformerConfig


@keras.saving.register_keras_serializable(package="glt_tf")
class Transformer(BaseModel):
    """Takes and returns what `GLT` does. The answer is read from a learned first token."""

    def __init__(
        self,
        config: TransformerConfig,
        vocabulary_size: int,
        num_answers: int,
        object_size: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(config, vocabulary_size, num_answers, **kwargs)
        self.object_size = object_size
        hidden, normal = config.hidden_size, keras.initializers.RandomNormal
        # Row 0, which no word has, is the first token.
        self.embedding = keras.layers.Embedding(
            vocabulary_size, hidden, normal(stddev=1.0), name="embedding"
        )
        self.sentence_start = self.add_weight((hidden,), normal(stddev=1.0), name="sentence_start")
        if object_size:
            self.object_encoder = ObjectEncoder(hidden, name="object_encoder")
        self.blocks = [
            SelfAttention(config.transformer_heads, name=f"block_{index}")
            for index in range(config.transformer_layers)
        ]
        self.norm = keras.layers.LayerNormalization(epsilon=EPSILON, name="norm")
        self.logits = keras.layers.Dense(num_answers, name="logits")
        self.build()

    def build(self, input_shape: Any = None) -> None:
        if self.built:
            return
        for layer in self.layers:
            is_encoder = isinstance(layer, ObjectEncoder)
            layer.build((None, None, self.object_size if is_encoder else self.config.hidden_size))

    def call(
        self,
        inputs: tuple[tf.Tensor, tf.Tensor, tf.Tensor],
        answers: tf.Tensor | None = None,
        dropout: Dropout = NO_DROPOUT,
    ) -> tf.Tensor:
        tokens, objects, num_objects = inputs
        joined = tf.reshape(tokens, [-1, tf.shape(tokens)[1] * tf.shape(tokens)[2]])
        longest = tf.reduce_max(tf.math.count_nonzero(joined, axis=1, dtype=tf.int32))
        order = tf.argsort(tf.cast(joined == 0, tf.int32), stable=True)[:, :longest]
        words = tf.pad(tf.gather(joined, order, batch_dims=1), [[0, 0], [1, 0]])
        starts = tf.pad(tf.cast(order % tf.shape(tokens)[2] == 0, tf.float32), [[0, 0], [1, 0]])
        places = tf.range(tf.shape(words)[1])
        x = self.embedding(words) + positions(places, self.config.hidden_size)
        x += starts[..., None] * self.sentence_start
        present = (words != 0) | (places == 0)
        if self.object_size:
            x = tf.concat([x, self.object_encoder(objects, num_objects)], axis=1)
            present = tf.concat([present, tf.sequence_mask(num_objects, tf.shape(objects)[1])], 1)
        for index, block in enumerate(self.blocks):
            x = block(x, present, dropout=dropout.at(index))
        return self.logits(self.norm(x[:, :1])[:, 0])

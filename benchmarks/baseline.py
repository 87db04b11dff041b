"""The yardstick: GLT's equations as written, vectorised over each width in a `tf.function`.

It calls the model's own layers, so it has none of the savings in `chart.folding`, and it pads each
sentence to a length bucket.
"""

import numpy as np
import tensorflow as tf

from glt_tf.chart.inputs import Regularizers
from glt_tf.data.batch import WORD_BUCKETS, Batch, pad_to
from glt_tf.models.flat import flatten
from glt_tf.models.glt import GLT


def sentence_buckets(tokens: np.ndarray) -> np.ndarray:
    """Each sentence's padded length, or 0 where there is no sentence. [batch, sentences]"""
    sizes = np.array([0, *WORD_BUCKETS])
    return sizes[np.searchsorted(sizes, np.count_nonzero(tokens, axis=2))]


class BaselineBackend:
    """A `Backend` for batches whose questions all have the same number of sentences."""

    name = "baseline"

    def __init__(self, model: GLT) -> None:
        self._model = model
        self._functions: dict[tuple[str, tuple[int, ...]], tf.function] = {}

    def logits(self, batch: Batch) -> np.ndarray:
        return self._call("_logits", batch).numpy()

    def gradients(
        self, batch: Batch, answers: np.ndarray, regularizers: Regularizers, seed: int
    ) -> tuple[np.ndarray, tf.Tensor]:
        """Leaves the regularisers out, which can only favour the baseline."""
        logits, gradient = self._call("_gradients", batch, answers)
        return logits.numpy(), gradient

    def _call(self, name: str, batch: Batch, *answers: np.ndarray) -> tf.Tensor:
        sizes = tuple(sentence_buckets(batch.tokens).max(axis=0).tolist())
        if (name, sizes) not in self._functions:
            signature = [
                [tf.TensorSpec([None, size], tf.int32) for size in sizes],
                tf.TensorSpec([None, None, self._model.object_size]),
                *[tf.TensorSpec([None], tf.int32)] * (1 + len(answers)),
            ]
            function = tf.function(getattr(self, name), signature, autograph=False)
            self._functions[name, sizes] = function
        rows = len(batch.tokens)
        sentences = [pad_to(batch.tokens[:, i, :size], rows, size) for i, size in enumerate(sizes)]
        return self._functions[name, sizes](sentences, batch.objects, batch.num_objects, *answers)

    def _gradients(
        self, sentences: list[tf.Tensor], objects: tf.Tensor, counts: tf.Tensor, answers: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            logits = self._logits(sentences, objects, counts)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(answers, logits))
        variables = [variable.value for variable in self._model.trainable_variables]
        return logits, flatten(tape.gradient(loss, variables, unconnected_gradients="zero"))

    def _logits(
        self, sentences: list[tf.Tensor], objects: tf.Tensor, counts: tf.Tensor
    ) -> tf.Tensor:
        placed, objects = self._model.object_vectors(objects, counts)
        present = tf.sequence_mask(counts, tf.shape(objects)[1], tf.float32)[:, None]
        previous = None
        for tokens in sentences:
            vector, denotations = self._root(tokens, placed, objects, present, previous)
            previous = denotations[:, 0]
        return self._model.head(vector, denotations, objects)

    def _root(
        self,
        tokens: tf.Tensor,
        placed: tf.Tensor,
        objects: tf.Tensor,
        present: tf.Tensor,
        previous: tf.Tensor | None,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        model, size = self._model, tokens.shape[1]
        vectors = {1: tf.gather(model.word_vectors(), tokens)}  # by width: [batch, starts, H]
        sets = {1: model.grounding(vectors[1], objects, previous) * present}
        roots = [tf.pad(sets[1][:, :1], [[0, 0], [0, 2], [0, 0]])]
        for width in range(2, size + 1):
            starts = size - width + 1
            vectors[width], alpha = model.composition(
                *_children(vectors, width, starts), width=width
            )
            left, right = (
                tf.reduce_sum(alpha[..., None] * side, 2) for side in _children(sets, width, starts)
            )
            visual = model.visual(vectors[width], left, right, placed) * present
            sets[width], _ = model.mixture(vectors[width], left, right, visual)
            roots.append(tf.stack([sets[width][:, 0], left[:, 0], right[:, 0]], axis=1))
        last = tf.math.count_nonzero(tokens, axis=1) - 1
        firsts = tf.stack([spans[:, 0] for spans in vectors.values()], axis=1)
        return tf.gather(firsts, last, batch_dims=1), tf.gather(
            tf.stack(roots, 1), last, batch_dims=1
        )


def _children(table: dict[int, tf.Tensor], width: int, starts: int) -> tuple[tf.Tensor, tf.Tensor]:
    """The left and right sides of every split. [batch, starts, splits, ...]"""
    cuts = range(1, width)
    return (
        tf.stack([table[cut][:, :starts] for cut in cuts], axis=2),
        tf.stack([table[width - cut][:, cut : cut + starts] for cut in cuts], axis=2),
    )

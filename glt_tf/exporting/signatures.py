"""What a model for scenes or arithmetic serves. docs/reference/signatures.md has the tensors.

Rows never affect each other, and every output has one fixed-size entry for each row, so a server
may cut a request into pieces, or join requests whose shapes it has checked.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from glt_tf.chart.parser import Parser
from glt_tf.data.batch import OBJECT_BUCKETS
from glt_tf.data.objects import MAX_OBJECTS
from glt_tf.data.probes import MAX_FOCUS
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.exporting import pieces
from glt_tf.exporting.roots import Roots, round_up
from glt_tf.exporting.served import Served
from glt_tf.exporting.settings import MAX_OUTPUT_NUMBERS
from glt_tf.exporting.text import Tokenized, first_error, graph_tokenizer
from glt_tf.models.glt import GLT
from glt_tf.models.shortcut import sureness
from glt_tf.models.tree_backend import shortcut_of

Outputs = dict[str, tf.Tensor]
_OBJECT_PAIRS = 1 << 17  # in a piece


class _Rows(NamedTuple):
    """A checked batch. Faulty rows hold harmless values."""

    text: Tokenized
    objects: tf.Tensor  # [batch, objects, size]
    num_objects: tf.Tensor  # [batch]
    error: tf.Tensor  # [batch]


class _AsConstants(keras.StatelessScope):
    """Within this scope, reading one of a model's weights gives a constant."""

    def __init__(self, model: keras.Model) -> None:
        super().__init__()
        with tf.init_scope():
            self._arrays = {id(variable): variable.numpy() for variable in model.variables}

    def get_current_value(self, variable: keras.Variable) -> tf.Tensor:
        return tf.constant(self._arrays[id(variable)])


class ServedGLT(Served):
    """A model with its tokeniser.

    Args:
        model: GLT, or the Transformer, which has `answer` alone.
        vocabulary: Its words and answers.
        jit_compile: Whether the chart is compiled with XLA.
        explain_size: The most words and objects that `explain` has room for.
        prune: See `ExportSettings`.
    """

    def __init__(
        self,
        model: keras.Model,
        vocabulary: Vocabulary,
        jit_compile: bool,
        explain_size: tuple[int, int],
        prune: float = 0.0,
    ) -> None:
        super().__init__(model)
        self._vocabulary = lambda: vocabulary
        self._explain_size = explain_size
        found = shortcut_of(model) if prune and not jit_compile else None
        self._shortcut, self._prune = lambda: found, prune
        self._tokenizer, self._jit_compile = graph_tokenizer(vocabulary), jit_compile
        inputs = [
            tf.TensorSpec([None], tf.string, "question"),
            tf.TensorSpec([None, None, model.object_size], tf.float32, "objects"),
            tf.TensorSpec([None], tf.int32, "num_objects"),
        ]
        if not model.object_size:
            self.answer = self._bounded(self._calculate, inputs[:1])
            return
        self.answer = self._bounded(self._answer, inputs)
        if isinstance(model, GLT):
            words, slots = explain_size
            most = max(1, MAX_OUTPUT_NUMBERS // (words * words * (words + slots)))
            self.explain = self._bounded(self._explain, inputs, most)
            focus = tf.TensorSpec([None, MAX_FOCUS, 2], tf.int32, "focus")
            self.probe = self._bounded(self._probe, [*inputs, focus])

    def _bounded(self, run: Callable[..., Outputs], specs: list, most: int = 2**31 - 1) -> Any:
        """`run` as a signature that refuses over `most` rows, and takes the others in pieces."""

        def signature(question: tf.Tensor, *others: tf.Tensor) -> Outputs:
            sizes = [tf.shape(x)[0] for x in (question, *others)]
            checks = [
                tf.debugging.assert_equal(
                    sizes, sizes[0], "the inputs need the same number of rows"
                ),
                tf.debugging.assert_less_equal(sizes[0], most, f"send at most {most} rows"),
            ]
            with tf.control_dependencies(checks):
                question = tf.identity(question)
            rows = pieces.rows_of_text(question)
            if others:  # `scene_context` compares the objects in pairs.
                count = tf.minimum(tf.reduce_max(others[1]), MAX_OBJECTS)
                rows = tf.minimum(rows, pieces.fitting(_OBJECT_PAIRS, count, count))
            outputs: Outputs = pieces.in_pieces(run, [question, *others], rows)
            return outputs

        return tf.function(signature, specs, autograph=False)

    def _calculate(self, question: tf.Tensor) -> Outputs:
        batch = tf.size(question)
        return self._answer(question, tf.zeros([batch, 1, 0]), tf.zeros([batch], tf.int32))

    def _answer(self, question: tf.Tensor, objects: tf.Tensor, num_objects: tf.Tensor) -> Outputs:
        model, rows = self._model(), self._check(question, objects, num_objects)
        tokens, objects, counts = rows.text.tokens, rows.objects, rows.num_objects
        if not is_standard(model):
            size = pieces.rows_of_chart(tokens, tf.shape(objects)[1], tf.shape(tokens)[1])
            logits = pieces.in_pieces(lambda *batch: model(batch), [tokens, objects, counts], size)
            return self._outputs(rows, logits)
        if self._jit_compile:
            slots = tf.shape(objects)[1]
            objects = tf.pad(
                objects, [[0, 0], [0, round_up(slots, OBJECT_BUCKETS) - slots], [0, 0]]
            )
            objects = tf.ensure_shape(objects, rows.objects.shape)
        return self._outputs(rows, self._logits(tokens, objects, counts))

    def _logits(self, *batch: tf.Tensor) -> tf.Tensor:
        """Along one tree where that is sure, and by the whole chart elsewhere."""
        if not (found := self._shortcut()):
            return self._through_chart(batch)[0]
        logits, surprise = self._through_chart(batch, found.parser)
        unsure = tf.where(~(sureness(logits, surprise) > found.threshold(self._prune)))

        def mended() -> tf.Tensor:
            whole = self._through_chart([tf.gather_nd(x, unsure) for x in batch])[0]
            return tf.tensor_scatter_nd_update(logits, unsure, whole)

        return tf.cond(tf.size(unsure) > 0, mended, lambda: logits)

    def _through_chart(
        self, batch: Sequence[tf.Tensor], parser: Parser | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        model, (tokens, objects, counts) = self._model(), batch
        with _AsConstants(model):  # TensorFlow then folds the weights once, on loading.
            chart = model.chart(model.word_vectors(), objects, counts)
            chart = dataclasses.replace(chart, folded={}, static=self._jit_compile, parser=parser)
            root = Roots(chart)(tokens)
        return model.score_answers(root, chart), root.penalty

    def _probe(
        self, question: tf.Tensor, objects: tf.Tensor, num_objects: tf.Tensor, focus: tf.Tensor
    ) -> Outputs:
        """For asking back. Each pair in `focus` makes a word denote one object."""
        model, rows = self._model(), self._check(question, objects, num_objects)
        word, chosen = tf.unstack(focus[:, None, None], axis=-1)
        by_token = tf.reduce_max(tf.where(rows.text.places[..., None] == word, chosen, -1), axis=-1)

        def run(*batch: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            logits, own = model.probe(*batch)
            own = tf.pad(own, [[0, 0], [0, MAX_OBJECTS - tf.shape(own)[1]]])
            return logits, tf.ensure_shape(own, [None, MAX_OBJECTS])

        inputs = [rows.text.tokens, rows.objects, rows.num_objects, by_token]
        size = pieces.rows_of_chart(rows.text.tokens, tf.shape(rows.objects)[1])
        logits, denotation = pieces.in_pieces(run, inputs, size)
        return self._outputs(rows, logits) | {
            "denotation": denotation,
            "asks_back": tf.fill([tf.size(question)], model.config.asks_back),
        }

    def _outputs(self, rows: _Rows, logits: tf.Tensor) -> Outputs:
        probabilities = tf.nn.softmax(logits)
        error = first_error(
            (rows.error != "", rows.error),
            (
                tf.math.is_nan(tf.reduce_sum(probabilities, axis=1)),
                "the model's output is NaN; are the object features in range?",
            ),
        )
        probabilities = tf.where(error[:, None] == "", probabilities, 0.0)
        answer = tf.gather(self._vocabulary().answers, tf.argmax(probabilities, axis=1))
        outputs = {
            "answer": tf.where(error == "", answer, ""),
            "confidence": tf.reduce_max(probabilities, axis=1),
            "unknown_words": rows.text.unknown_words,
            "corrections": rows.text.corrections,
            "error": error,
        }
        return {name: tf.ensure_shape(value, [None]) for name, value in outputs.items()}

    def _explain(self, question: tf.Tensor, objects: tf.Tensor, num_objects: tf.Tensor) -> Outputs:
        outputs = self.answer(question, objects, num_objects)
        rows, (words, slots) = self._check(question, objects, num_objects), self._explain_size
        fits = tf.math.count_nonzero(rows.text.tokens, axis=[1, 2], dtype=tf.int32) <= words
        explained = fits & (rows.num_objects <= slots) & (outputs["error"] == "")
        tokens = _trimmed(rows.text.tokens * tf.cast(explained, tf.int32)[:, None, None])
        inputs = [tokens, rows.objects[:, :slots], tf.minimum(rows.num_objects, slots)]
        size = pieces.rows_of_chart(tokens, slots, tf.shape(tokens)[1])
        charts: Outputs = pieces.in_pieces(self._charts, inputs, size)
        return outputs | charts | {"explained": explained}

    def _charts(self, tokens: tf.Tensor, objects: tf.Tensor, counts: tf.Tensor) -> Outputs:
        """The sentences' words follow each other on one axis. Entries for no span are 0."""
        tokens, (words, slots) = _trimmed(tokens), self._explain_size
        place = tf.cast(tf.where(tokens != 0), tf.int32)  # [tokens, 3]: row, sentence, word
        batch, _, longest = tf.unstack(tf.shape(tokens))
        trace = self._model().explain(tokens, objects, counts)[1]

        row, order = place[:, 0], tf.range(tf.shape(place)[0])
        target = tf.stack([row, order - tf.gather(tf.math.segment_min(order, row), row)], axis=1)
        lengths = tf.math.count_nonzero(tokens, axis=2, dtype=tf.int32)
        remaining = tf.gather_nd(lengths, place[:, :2]) - place[:, 2]

        def by_word(values: tf.Tensor, *sizes: int) -> tf.Tensor:
            spread = tf.scatter_nd(target, values, [batch, words, *sizes])
            return tf.ensure_shape(spread, [None, words, *sizes])

        def by_span(table: tf.Tensor, size: int) -> tf.Tensor:
            """From [batch, sentences, width - 1, start, ...] to [batch, width - 1, start, size]."""
            values = tf.gather_nd(tf.transpose(table, [0, 1, 3, 2, 4]), place)
            values = tf.where(tf.sequence_mask(remaining, longest)[..., None], values, 0.0)
            growth = [[0, 0], [0, words - longest], [0, size - tf.shape(values)[2]]]
            return tf.transpose(by_word(tf.pad(values, growth), words, size), [0, 2, 1, 3])

        names, module_names = ("", *self._vocabulary().words[1:]), self._model().config.module_names
        return {
            "tokens": tf.gather(names, by_word(tf.gather_nd(tokens, place))),
            "sentences": by_word(place[:, 1] + 1) - 1,
            "split_weights": by_span(trace.splits, words),
            "module_weights": by_span(trace.modules, len(module_names)),
            "modules": tf.tile([module_names], [batch, 1]),
            "denotations": by_span(trace.denotations, slots),
        }

    def _check(self, question: tf.Tensor, objects: tf.Tensor, num_objects: tf.Tensor) -> _Rows:
        text, objects = self._tokenizer(question), objects[:, : MAX_OBJECTS + 1]
        slots = tf.shape(objects)[1]
        present = tf.sequence_mask(num_objects, slots)
        finite = tf.reduce_all(tf.math.is_finite(objects), axis=2)
        error = first_error(
            (text.error != "", text.error),
            (num_objects > MAX_OBJECTS, f"num_objects is over the limit of {MAX_OBJECTS}"),
            (
                (num_objects < 0) | (num_objects > slots),
                "num_objects does not fit the objects given",
            ),
            (tf.reduce_any(present & ~finite, axis=1), "an object is missing, NaN or infinite"),
        )
        counts = tf.where(error == "", num_objects, 0)
        needed = tf.maximum(tf.reduce_max(counts), 1)
        objects = tf.pad(objects[:, :needed], [[0, 0], [0, tf.maximum(needed - slots, 0)], [0, 0]])
        objects = tf.ensure_shape(objects, [None, None, self._model().object_size])
        return _Rows(text, objects, counts, error)


def _trimmed(tokens: tf.Tensor) -> tf.Tensor:
    """Without the sentences and words that are padding in every row."""
    extent = tf.maximum(tf.reduce_max(tf.cast(tf.where(tokens != 0), tf.int32), axis=0), 0) + 1
    return tokens[:, : extent[1], : extent[2]]


def is_standard(model: keras.Model) -> bool:
    """Whether `Roots` covers it. Any other model runs as it is written."""
    return isinstance(model, GLT) and model.is_standard

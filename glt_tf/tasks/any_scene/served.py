"""What a model for labelled scenes serves. docs/reference/signatures.md has the tensors."""

import tensorflow as tf

from glt_tf.data.codec import MAX_CELLS
from glt_tf.data.objects import MAX_SCENE_OBJECTS
from glt_tf.data.tokenizer import UNKNOWN, Vocabulary
from glt_tf.exporting import pieces
from glt_tf.exporting.served import Served
from glt_tf.exporting.text import first_error
from glt_tf.models.glt import GLT
from glt_tf.tasks.any_scene import sheet

Outputs = dict[str, tf.Tensor]
BEST_SLOTS = 32  # that the default signature returns
MAX_ROWS = sheet.MAX_EDGES // sheet.EDGES_PER_ROW


class ServedSheets(Served):
    """The client matches a question's words to its scene, and sends the words and their sheet."""

    def __init__(self, model: GLT, vocabulary: Vocabulary) -> None:
        super().__init__(model)
        pairs = tf.lookup.KeyValueTensorInitializer(
            list(vocabulary.ids), list(vocabulary.ids.values())
        )
        self._ids = tf.lookup.StaticHashTable(pairs, 0)
        self._unknown = vocabulary.ids[UNKNOWN]
        inputs = [
            tf.TensorSpec([None, sheet.MAX_TOKENS], tf.string, "words"),
            tf.TensorSpec([None, None, sheet.SIZE], tf.float32, "sheet"),
            tf.TensorSpec([None], tf.int32, "num_rows"),
        ]
        self.answer = tf.function(self._answer, inputs, autograph=False)
        self.probe = tf.function(self._in_pieces, inputs, autograph=False)

    def _answer(self, words: tf.Tensor, sheet: tf.Tensor, num_rows: tf.Tensor) -> Outputs:
        def best(*batch: tf.Tensor) -> Outputs:
            outputs = self.probe(*batch)
            probabilities, slots = tf.math.top_k(outputs["probabilities"], BEST_SLOTS)
            return {"slots": slots, "probabilities": probabilities, "error": outputs["error"]}

        outputs: Outputs = pieces.in_pieces(best, [words, sheet, num_rows], pieces.MAX_ROWS)
        return outputs

    def _in_pieces(self, words: tf.Tensor, sheet: tf.Tensor, num_rows: tf.Tensor) -> Outputs:
        length = tf.reduce_max(tf.math.count_nonzero(words, axis=1, dtype=tf.int32))
        height = tf.minimum(tf.shape(sheet)[1], MAX_ROWS)
        rows = pieces.fitting(MAX_CELLS, tf.maximum(length, 1) ** 2 + 32, height + 16)
        outputs: Outputs = pieces.in_pieces(self._probe, [words, sheet, num_rows], rows)
        return outputs

    def _probe(self, words: tf.Tensor, cells: tf.Tensor, num_rows: tf.Tensor) -> Outputs:
        """A word is a token, or TEXT|TOKEN if the model may have a vector for the text itself."""
        own, usual = (
            self._ids.lookup(tf.strings.regex_replace(words, pattern, ""))
            for pattern in (r"\|.*", r".*\|")
        )
        tokens = tf.where(own > 0, own, usual)
        lengths = tf.math.count_nonzero(tokens, axis=1, dtype=tf.int32)
        is_whole = tf.reduce_all(
            (words != "") == tf.sequence_mask(lengths, sheet.MAX_TOKENS), axis=1
        )
        limit = tf.minimum(tf.shape(cells)[1], MAX_ROWS)
        cells = tf.where(tf.sequence_mask(num_rows, limit)[..., None], cells[:, :limit], 0.0)
        error = first_error(
            ((lengths == 0) | ~is_whole, "words must be the model's tokens, padded at the end"),
            (
                (num_rows < 1) | (num_rows > limit),
                f"num_rows must fit the sheet, and be at most {MAX_ROWS}",
            ),
            (~_is_sheet(cells, num_rows), "the sheet holds a number that is out of range"),
        )
        good = error == ""
        tokens = tf.where(good[:, None], tokens, tf.one_hot(0, sheet.MAX_TOKENS, self._unknown))
        rows = tf.where(good, num_rows, 1)
        cells = tf.pad(tf.where(good[:, None, None], cells, 0.0), [[0, 0], [0, 1], [0, 0]])
        longest = tf.reduce_max(tf.where(good, lengths, 1))
        tokens, cells = tokens[:, None, :longest], cells[:, : tf.reduce_max(rows)]
        logits, root = self._model().probe(tokens, cells, rows, None)
        root = root[:, :MAX_SCENE_OBJECTS]
        root = tf.pad(root, [[0, 0], [0, MAX_SCENE_OBJECTS - tf.shape(root)[1]]])
        return {
            "probabilities": tf.where(good[:, None], tf.nn.softmax(logits), 0.0),
            "denotation": tf.ensure_shape(root, [None, MAX_SCENE_OBJECTS]),
            "asks_back": tf.fill(tf.shape(error), self._model().config.asks_back),
            "error": tf.ensure_shape(error, [None]),
        }


def _is_sheet(cells: tf.Tensor, num_rows: tf.Tensor) -> tf.Tensor:
    """Whether every index stays within its own row of the batch. [batch]"""
    edges = tf.reshape(
        cells[..., sheet.EDGES], [tf.shape(cells)[0], tf.shape(cells)[1], sheet.EDGES_PER_ROW, 4]
    )
    rows = tf.cast(num_rows, tf.float32)[:, None, None]
    checks = [
        tf.abs(cells) <= 1e6,
        (cells[..., sheet.RANKS] >= 0) & (cells[..., sheet.RANKS] <= rows),
        tf.reduce_all((edges[..., :2] >= 0) & (edges[..., :2] < rows[..., None]), axis=3),
    ]
    return tf.reduce_all([tf.reduce_all(check, axis=[1, 2]) for check in checks], axis=0)

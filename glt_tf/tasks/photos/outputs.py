"""The model's outputs, locally and in an export. docs/reference/signatures.md describes each."""

import tensorflow as tf

from glt_tf.data.detections import PHOTO_BOXES, PHOTO_SIZE
from glt_tf.data.probes import MAX_FOCUS
from glt_tf.exporting.text import EMPTY, first_error
from glt_tf.tasks.photos import tags
from glt_tf.tasks.photos.layers.modules import COPIES
from glt_tf.tasks.photos.layers.words import Describe
from glt_tf.tasks.photos.model import Pass, PhotoGLT

Tensors = dict[str, tf.Tensor]
INPUTS = [
    tf.TensorSpec([None], tf.string, "question"),
    tf.TensorSpec([None, PHOTO_BOXES, PHOTO_SIZE], tf.float32, "objects"),
    tf.TensorSpec([None, MAX_FOCUS, 2], tf.int32, "focus"),
]
RESPONSE = ("answer", "confidence", "declined", "error")  # The rest is the trace.
_LEAST_PRESENCE, _LEAST_CONFIDENCE = 0.06, 0.15  # below which it declines


def outputs(
    model: PhotoGLT, describe: Describe, question: tf.Tensor, objects: tf.Tensor, focus: tf.Tensor
) -> Tensors:
    is_finite = tf.math.is_finite(objects)
    with tf.init_scope():  # The table is unpacked once, and not for each call.
        texts = model.table.texts()
    done = model.run(question, tf.where(is_finite, objects, 0.0), texts, describe, focus)
    words, leaves, read = done.words.texts, done.question.leaves, done.question.read
    count = tf.math.count_nonzero(words != "", axis=1, dtype=tf.int32)
    error = first_error(
        (count == 0, EMPTY),
        (tf.strings.length(question) > tags.MAX_BYTES, f"over the limit of {tags.MAX_BYTES} bytes"),
        (count > tags.MAX_WORDS, f"over the limit of {tags.MAX_WORDS} words"),
        (~tf.reduce_all(is_finite, axis=[1, 2]), "objects holds NaN or infinity"),
    )
    confidence, reading = model.confidence_of(done), tf.gather(tags.READINGS, done.verdict.reading)
    noun = tf.gather(leaves.texts, done.sighted.leaf, batch_dims=1)
    roles = tf.argmax(read.roles, axis=2, output_type=tf.int32)
    said = tf.math.count_nonzero((roles > tags.JOINED) & (words != ""), axis=1)
    is_refused = (
        tf.reduce_any(reading[:, None] == list(tags.REASONS), axis=1) | done.words.is_foreign
    )
    lacks_part = tf.reduce_any(reading[:, None] == list(tags.OF_TWO), axis=1)
    lacks_part &= ~tf.reduce_all(tf.reduce_any(leaves.in_parts[..., :2], axis=1), axis=1)
    declined = first_error(
        (done.words.is_foreign, "The model reads English, and knows too few of these words."),
        *((reading == name, reason) for name, reason in tags.REASONS.items()),
        (
            lacks_part | (said == 0) | (said > tags.MAX_LEAVES),
            "The model did not understand the question.",
        ),
        (done.sighted.chance < _LEAST_PRESENCE, tags.NOT_FOUND + '"' + noun + '".'),
        (confidence < _LEAST_CONFIDENCE, "The model cannot tell from this picture."),
    )
    has_answer = (error == "") & ~is_refused

    def by_leaf(x: tf.Tensor) -> tf.Tensor:
        return _padded(x, tags.MAX_LEAVES)

    def by_span(x: tf.Tensor) -> tf.Tensor:
        return _padded(x, tags.MAX_LEAVES, tags.MAX_LEAVES)

    extents = [leaves.take(tf.argmax(x, 2, output_type=tf.int32)) for x in (read.starts, read.ends)]
    fields = [leaves.places, leaves.lengths, leaves.roles, leaves.definiteness, *extents]
    splits = _padded(done.trace.splits[:, 0], *[tags.MAX_LEAVES] * 3)
    return {
        "answer": tf.where(has_answer, done.verdict.answer, ""),
        "confidence": tf.where(has_answer, confidence, 0.0),
        "declined": tf.where(error == "", declined, ""),
        "error": error,
        "reading": reading,
        "leaves": by_leaf(tf.stack(fields, axis=2)),
        "presence": _sized(by_leaf(done.presence), PHOTO_BOXES),
        "counted": _sized(done.answers.counted, PHOTO_BOXES),
        "pointed": _sized(tf.where(reading[:, None] == "name", *done.answers.pointed), PHOTO_BOXES),
        "splits": splits,
        "modules": _sized(by_span(done.trace.modules[:, 0]), len(model.mixture.names)),
        "denotations": _sized(by_span(_shown(done)), PHOTO_BOXES),
    }


def _shown(done: Pass) -> tf.Tensor:
    """Each span's boxes, in the parts that its words are in. [batch, width - 1, start, boxes]

    The root of a choice has those of the part that was chosen.
    """
    spans, leaves = done.trace.denotations[:, 0], done.question.leaves
    copies = tf.reshape(spans, tf.concat([tf.shape(spans)[:3], [COPIES, -1]], axis=0))
    count = tf.shape(spans)[1]
    before = tf.cumsum(tf.pad(tf.cast(leaves.in_parts, tf.int32), [[0, 0], [1, count], [0, 0]]), 1)
    ends = tf.range(count)[:, None] + tf.range(count) + 1
    is_in = tf.gather(before, ends, axis=1) > before[:, None, :count]
    is_choice = done.verdict.reading == tags.READINGS.index("choice")
    is_open = tf.math.count_nonzero(is_in, axis=3, keepdims=True) != 1
    chosen = tf.one_hot(done.verdict.part, tags.PARTS, True, False)[:, None, None]
    is_in = tf.where(is_open & is_choice[:, None, None, None], chosen, is_in)
    is_in |= ~tf.reduce_any(is_in, axis=3, keepdims=True)
    return tf.reduce_max(tf.where(is_in[..., None], copies[:, :, :, : tags.PARTS], 0.0), axis=3)


def _padded(x: tf.Tensor, *sizes: int) -> tf.Tensor:
    """To these sizes after the batch's. A response's rows must all have one shape."""
    ends = [[0, size - tf.shape(x)[axis]] for axis, size in enumerate(sizes, 1)]
    rest = x.shape[1 + len(sizes) :]
    return tf.ensure_shape(tf.pad(x, [[0, 0], *ends, *[[0, 0]] * len(rest)]), [None, *sizes, *rest])


def _sized(x: tf.Tensor, last: int) -> tf.Tensor:
    return tf.ensure_shape(x, [*x.shape[:-1], last])

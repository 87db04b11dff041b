"""From each reading's chances to the chance of a given answer, and to the best answer."""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from glt_tf.layers.linear import softmax
from glt_tf.tasks.photos import tags
from glt_tf.tasks.photos.layers.head import Answers, Question

_NUMBERS = [str(count) for count in range(tags.MOST_COUNTED + 1)]
SIGNS = 9 + len(tags.READINGS)


class Verdict(NamedTuple):
    """Each is [batch]."""

    reading: tf.Tensor  # the likeliest, which may decline
    answer: tf.Tensor  # by the likeliest reading that gives one
    chance: tf.Tensor
    part: tf.Tensor  # that the answer is about


def chance_of(
    answer: tf.Tensor, row: tf.Tensor, meaning: tf.Tensor, answers: Answers, question: Question
) -> tf.Tensor:
    """That the readings together give `answer`, which is this `row` and has this `meaning`."""
    leaves = question.leaves
    is_said = (leaves.texts == answer[:, None]) | (
        (question.rows == meaning[:, None]) & (question.rows > 0)
    )
    is_right = tf.reduce_any(is_said[..., None] & leaves.in_parts, 1) | (
        options(question) == answer[:, None]
    )
    yes, no = (tf.cast(answer == word, tf.float32)[:, None] for word in ("yes", "no"))
    others = [
        tf.reduce_sum(tf.where(is_right, answers.choice, 0.0), axis=1),
        tf.reduce_sum(tf.where(answer[:, None] == _NUMBERS, answers.count, 0.0), axis=1),
        *(tf.gather(x, row, batch_dims=1) for x in (answers.name, answers.value, answers.common)),
    ]
    chances = tf.concat([yes * answers.truths + no * (1 - answers.truths), tf.stack(others, 1)], 1)
    shares = tf.stop_gradient(softmax(question.read.reading[:, : -len(tags.REASONS)]))
    return tf.reduce_sum(shares * chances, axis=1)


def options(question: Question) -> tf.Tensor:
    """The leaves of each part, as one text. [batch, PARTS]"""
    own = tf.where(question.leaves.in_parts, question.leaves.texts[..., None] + " ", "")
    return tf.strings.strip(tf.strings.reduce_join(own, axis=1))


def best(answers: Answers, question: Question, texts: Sequence[str]) -> Verdict:
    """`texts` are those of the table."""

    def likeliest(chances: tf.Tensor, said: Sequence[str]) -> tuple[tf.Tensor, tf.Tensor]:
        chances = chances[:, : len(said)]
        return tf.gather(said, tf.argmax(chances, axis=1)), tf.reduce_max(chances, axis=1)

    part = tf.argmax(answers.choice, axis=1, output_type=tf.int32)
    found = [
        *(
            (tf.where(x > 0.5, "yes", "no"), tf.maximum(x, 1 - x))
            for x in tf.unstack(answers.truths, axis=1)
        ),
        (tf.gather(options(question), part, batch_dims=1), tf.reduce_max(answers.choice, axis=1)),
        likeliest(answers.count, _NUMBERS),
        *(likeliest(x, texts) for x in (answers.name, answers.value, answers.common)),
    ]
    logits = question.read.reading
    has_options = tf.reduce_any(question.leaves.parts > 1, axis=1, keepdims=True)
    is_choice = tf.range(len(tags.READINGS)) == tags.READINGS.index("choice")
    logits = tf.where(is_choice & ~has_options, -1e4, logits)
    chosen = tf.argmax(logits[:, : len(found)], axis=1, output_type=tf.int32)
    said, chance = (
        tf.gather(tf.stack(x, 1), chosen, batch_dims=1) for x in zip(*found, strict=True)
    )
    part = tf.where(chosen == tags.READINGS.index("choice"), part, 0)
    return Verdict(tf.argmax(logits, axis=1, output_type=tf.int32), said, chance, part)


def signs(
    verdict: Verdict, question: Question, presence: tf.Tensor, is_word: tf.Tensor
) -> tf.Tensor:
    """What tells right answers from wrong ones. [batch, SIGNS]

    `presence` is the chance that the picture has the least likely noun that it should have.
    """

    def logarithm(chance: tf.Tensor) -> tf.Tensor:
        return tf.math.log(tf.nn.relu(chance) + 1e-3)

    read, roles = question.read, question.leaves.roles
    unsure = 1 - tf.reduce_max(softmax(read.roles), axis=2)
    sureness = logarithm(verdict.chance) - logarithm(1 - verdict.chance)
    is_binary = tf.cast(verdict.reading <= len(tags.TRUTHS), tf.float32)
    parts = [
        sureness,
        tf.ones_like(sureness),
        sureness * is_binary,
        logarithm(tf.reduce_sum(tf.where(is_word, unsure, 0.0), axis=1)) / 3,
        logarithm(1 - tf.reduce_max(softmax(read.reading), axis=1)) / 3,
        logarithm(presence),
        logarithm(presence) * is_binary,
        *(
            tf.math.count_nonzero(roles == x, 1, dtype=tf.float32)
            for x in (tags.VALUE, tags.RELATION)
        ),
    ]
    return tf.concat([tf.stack(parts, 1), tf.one_hot(verdict.reading, len(tags.READINGS))], axis=1)

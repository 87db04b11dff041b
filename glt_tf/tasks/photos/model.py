"""GLT for photographs: a reader makes the leaves, which are grounded in a detector's boxes."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from glt_tf.chart.chart import Chart, Parts
from glt_tf.chart.loop import root_and_trace
from glt_tf.chart.recurrence import Trace
from glt_tf.data.batch import Examples
from glt_tf.data.detections import TEXT_SIZES
from glt_tf.data.fields import specs
from glt_tf.layers import composition_registry
from glt_tf.layers.dropout import NO_DROPOUT, Dropout
from glt_tf.layers.linear import project
from glt_tf.layers.logistic import fitted
from glt_tf.layers.module_mixture import ModuleMixture
from glt_tf.models.base import BaseModel
from glt_tf.models.config import GLTConfig
from glt_tf.tasks.photos import examples, tags, vocabulary
from glt_tf.tasks.photos.layers import modules, teaching, verdicts, words
from glt_tf.tasks.photos.layers.grounding import BoxGrounding, Sighted
from glt_tf.tasks.photos.layers.head import Answers, PhotoHead, Question
from glt_tf.tasks.photos.layers.leaves import Leaves
from glt_tf.tasks.photos.layers.priors import Priors
from glt_tf.tasks.photos.layers.reader import HIDDEN, Dense, PhotoReader
from glt_tf.tasks.photos.layers.table import Table, Texts

Tensors = Mapping[str, tf.Tensor]
_FLOOR = 1e-9  # It bounds the loss. A higher one would stop a new answer from being learned.
_DRIFT = 2e-4  # the weight of that loss


class Pass(NamedTuple):
    """All that the model has worked out for a batch of questions."""

    words: words.Words
    question: Question
    presence: tf.Tensor  # of each leaf in each box. [batch, leaves, boxes]
    trace: Trace
    answers: Answers
    verdict: verdicts.Verdict
    sighted: Sighted
    signs: tf.Tensor


@keras.saving.register_keras_serializable(package="glt_tf")
class PhotoGLT(BaseModel):
    """`run` is for questions. `call` is for training, and takes the tensors of `examples.FIELDS`.

    Generated questions teach the reader, the trees and the priors. Questions about pictures teach
    the grounding and the head, and leave the rest as it is.

    Args:
        config: The architecture.
        vocabulary_size: The number of words and phrases that it knows.
        num_answers: The number of texts that have a vector.
        object_size: The length of a box's vector.
    """

    def __init__(
        self,
        config: GLTConfig,
        vocabulary_size: int,
        num_answers: int,
        object_size: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(config, vocabulary_size, num_answers, **kwargs | {"autocast": False})
        self.object_size = object_size
        self.table = Table(vocabulary_size, num_answers, name="table")
        self.reader = PhotoReader(vocabulary_size, name="reader")
        self.priors = Priors(num_answers, name="priors")
        self.leaf = Dense(HIDDEN, config.hidden_size, name="leaf")
        self.composition = composition_registry[config.composition].for_model(
            config, 2, "composition"
        )
        self.mixture = ModuleMixture(modules=config.modules, name="mixture")
        self.mixture.intersection = modules.Product()
        self.leaves = modules.BoxLeaves(name="leaves")
        self.relating = [modules.Relate(name="relate"), modules.RelateBack(name="relate_back")]
        self.grounding = BoxGrounding(num_answers, name="grounding")
        self.head = PhotoHead(num_answers, name="head")
        self.confidence = self.add_weight(
            (verdicts.SIGNS,), "zeros", trainable=False, name="confidence"
        )
        self.confidence.assign(np.eye(verdicts.SIGNS)[0])
        self.build()

    def build(self, input_shape: Any = None) -> None:
        for layer in (x for x in self.layers if not x.built):
            layer.build(
                (*[None] * (3 if layer is self.composition else 2), self.config.hidden_size)
            )

    def input_specs(self) -> list[tf.TensorSpec]:
        return list(specs(examples.FIELDS).values())

    @property
    def known(self) -> dict[str, list[str]]:
        """Its "words", and as "answers" the texts of its table."""
        return dict(json.loads(self.description)["vocabulary"])

    def names(self) -> tuple[list[str], np.ndarray]:
        """What the detector looks for, with the vectors."""
        texts, known = self.table.texts(), self.known["answers"]
        rows = np.flatnonzero(texts.counts.numpy() >= vocabulary.LOOKED_FOR)
        return [known[row] for row in rows], texts.owl.numpy()[rows]

    def run(
        self,
        questions: tf.Tensor,
        objects: tf.Tensor,
        texts: Texts,
        describe: words.Describe,
        focus: tf.Tensor | None = None,
    ) -> Pass:
        """`focus` pairs a word's place with the one box that it denotes, or -1. [batch, n, 2]"""
        said, question, texts = self._read(questions, texts, describe)
        leaves, rows = question.leaves, question.rows
        looks = self.grounding.look(objects, texts, self.priors)
        states = leaves.take(question.read.states)
        chances, presence, edges = self.grounding.ground(
            leaves, rows, states, looks, texts, self.priors
        )
        if focus is not None:
            chances = leaves.focused(chances, focus)
        root, trace = self._compose(leaves, states, chances, edges)
        answers = self.head.answers(root, question, looks, texts)
        verdict = verdicts.best(answers, question, self.known["answers"])
        sighted = self.grounding.sighted(leaves, rows, looks, texts)
        signs = verdicts.signs(verdict, question, sighted.chance, said.texts != "")
        return Pass(said, question, presence, trace, answers, verdict, sighted, signs)

    def _read(
        self, questions: tf.Tensor, texts: Texts, describe: words.Describe
    ) -> tuple[words.Words, Question, Texts]:
        """The table comes back with a row for each new word and phrase."""
        known = self.known
        dictionary = words.Dictionary(known["words"])
        said = words.look_up(words.split(questions), dictionary, self.table)
        may_describe = ~said.is_foreign[:, None]
        texts, new = words.described(
            self.table, texts, said.texts, said.is_new & may_describe, describe
        )
        said = said._replace(rows=said.rows + new)
        read = tf.nest.map_structure(tf.stop_gradient, self.reader.read(said, texts))
        leaves = Leaves.of(said.texts, *(tf.argmax(x, 2, output_type=tf.int32) for x in read[:4]))

        rows = tf.gather(self.table.meanings, dictionary(leaves.texts))
        rows = tf.where(leaves.lengths == 1, leaves.take(said.rows), rows)
        is_new = ((leaves.roles == tags.NAME) | (leaves.roles == tags.VALUE)) & (rows == 0)
        texts, new = words.described(
            self.table, texts, leaves.texts, is_new & may_describe, describe
        )
        # Training has no text towers, and takes a new phrase for its last word.
        has_vector = tf.reduce_any(texts.added != 0)
        last = tf.gather(said.rows, tf.nn.relu(leaves.places + leaves.lengths - 1), batch_dims=1)
        rows = tf.where(is_new, tf.where(has_vector, new, last), rows)

        texts = texts._replace(
            general=tf.stop_gradient(texts.general), own=tf.stop_gradient(texts.own)
        )
        expected = tf.stop_gradient(self.priors.answers(read.summary, texts))
        meant = texts.padded(
            tf.gather(self.table.meanings, dictionary(tf.constant(known["answers"])))
        )
        meanings = tf.where(meant > 0, meant, tf.range(texts.size))
        compared = list(map(known["answers"].index, tags.COMPARED))
        return said, Question(read, leaves, rows, expected, meanings, compared), texts

    def confidence_of(self, done: Pass) -> tf.Tensor:
        return tf.sigmoid(project(done.signs, self.confidence))

    def call(
        self,
        inputs: Sequence[tf.Tensor],
        training: bool | None = None,
        dropout: Dropout = NO_DROPOUT,
    ) -> tf.Tensor:
        """The logits of being right and of being wrong. A batch is of one kind of example."""
        given = dict(zip(examples.FIELDS, inputs, strict=True))
        chance, is_right, loss = tf.cond(
            tf.shape(given["objects"])[1] > 1,
            lambda: self._about_pictures(given)[:3],
            lambda: self._generated(given, dropout),
        )
        if training:
            self.add_loss(loss)
        else:  # The greater logit then tells whether its own answer is right.
            chance = (chance + tf.cast(is_right, tf.float32)) / 2
        chance = tf.ensure_shape(chance, [None])
        return tf.math.log(tf.stack([chance, 1 - chance], axis=1) + _FLOOR)

    def calibrate(self, held_out: Examples) -> None:
        def judge(*inputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            _, is_right, _, done = self._about_pictures(
                dict(zip(examples.FIELDS, inputs, strict=True))
            )
            return done.signs, is_right

        traced = tf.function(judge, self.input_specs(), autograph=False)
        starts = range(0, len(held_out), 128)
        parts = [traced(*held_out.batch(slice(start, start + 128))[0]) for start in starts]
        signs, is_right = map(np.concatenate, zip(*parts, strict=True))
        self.confidence.assign(fitted(np.eye(verdicts.SIGNS)[0], signs, is_right))

    def rows_at_once(self, batch: Sequence[np.ndarray]) -> int:
        """Each picture takes memory. Generated questions cannot be parted from their padding."""
        return 128 if batch[1].shape[1] > 1 else len(batch[0])

    def _about_pictures(self, given: Tensors) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor, Pass]:
        done = self.run(given["question"], given["objects"], self.table.texts(), _no_vectors)
        answer, known = given["answer"], self.known
        row = words.Dictionary(known["answers"])(answer)
        meaning = tf.gather(self.table.meanings, words.Dictionary(known["words"])(answer))
        chance = verdicts.chance_of(answer, row, meaning, done.answers, done.question)
        loss = (
            _DRIFT * (self.grounding.drift() + self.head.drift())
            + tf.reduce_mean(done.sighted.loss) / 4
        )
        return tf.clip_by_value(chance, 0.0, 1.0), done.verdict.answer == answer, loss, done

    def _generated(
        self, given: Tensors, dropout: Dropout
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        texts, dictionary = self.table.texts(), words.Dictionary(self.known["words"])
        said = words.look_up(words.split(given["question"]), dictionary, self.table)
        read = self.reader.read(said, texts, dropout)
        leaves = Leaves.of(said.texts, *teaching.tags_of(given)[:4])
        chances = tf.ones([*tf.unstack(tf.shape(leaves.roles), 2), 1])
        edges = tf.ones([tf.shape(chances)[0], 1, 1, 1])
        _, trace = self._compose(leaves, leaves.take(read.states), chances, edges)
        names = [self.mixture.names.index(x) for x in ("INTERSECTION", "RELATE", "RELATE_BACK")]
        errors = teaching.reading_loss(read, given, said.texts != "")
        errors += teaching.tree_loss(trace, leaves, given["cuts"], names)
        loss = tf.reduce_mean(errors + teaching.prior_loss(self.priors, read, texts, given))
        return tf.stop_gradient(tf.exp(-errors)), errors < np.log(2), loss

    def _compose(
        self, leaves: Leaves, states: tf.Tensor, chances: tf.Tensor, edges: tf.Tensor
    ) -> tuple[tf.Tensor, Trace]:
        features = leaves.for_chart(chances) | {"edges": edges}
        parts = Parts(self.composition, self.leaves, self.mixture, (None, *self.relating))
        weights = tf.ones_like(features["denotations"][:, 0])
        chart, tokens = Chart.over_leaves(
            parts, self.leaf(states), leaves.roles > 0, features, weights
        )
        root, trace = root_and_trace(chart, tokens)
        return tf.reshape(root.denotations[:, 0], [tf.shape(weights)[0], modules.COPIES, -1]), trace


def _no_vectors(texts: tf.Tensor) -> tf.Tensor:
    return tf.zeros([tf.size(texts), sum(TEXT_SIZES)])

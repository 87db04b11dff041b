"""GLT behind a reader, for labelled scenes."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from glt_tf.chart import noise
from glt_tf.chart.chart import Chart, Parts
from glt_tf.chart.loop import last_root, root_and_trace
from glt_tf.data.batch import Examples
from glt_tf.data.fields import specs
from glt_tf.layers import composition_registry, grounding_registry, head_registry, module_registry
from glt_tf.layers.base import Part
from glt_tf.layers.dropout import NO_DROPOUT, Dropout
from glt_tf.layers.linear import project
from glt_tf.layers.module_mixture import ModuleMixture
from glt_tf.layers.width_norm import EPSILON
from glt_tf.models.base import BaseModel
from glt_tf.models.config import GLTConfig
from glt_tf.tasks.any_scene import examples, migration, roles
from glt_tf.tasks.any_scene.layers import confidence, leaves, teaching
from glt_tf.tasks.any_scene.layers.head import Outcome, Readings, agree
from glt_tf.tasks.any_scene.layers.leaves import Words
from glt_tf.tasks.any_scene.layers.likeness import hash_words
from glt_tf.tasks.any_scene.layers.modules import Tabled
from glt_tf.tasks.any_scene.layers.reader import Read, Reader
from glt_tf.tasks.any_scene.sheet import SIZE_IN_0_1

Tensors = Mapping[str, tf.Tensor]
_FLOOR = 1e-4  # It bounds the loss of a question that no reading can answer.
_LEAF, _LEAF_IN_TRAINING = 0.5, 0.15  # the least chance of a role with a token


class _Pass(NamedTuple):
    readings: Readings
    words: Words
    leaves: tf.Tensor  # from `leaf_places`, padded with -2. [batch, leaves]
    trace: Any


@keras.saving.register_keras_serializable(package="glt_tf")
class SceneGLT(BaseModel):
    """The reader makes a question's leaves, the chart composes them, and the head reads the root.

    `answer` is for questions. `call` is for training, and takes the tensors of `examples.FIELDS`.

    Args:
        config: The architecture.
        vocabulary_size: The number of the chart's tokens.
        num_answers: 2, as `call` returns the logits of being right and of being wrong.
        object_size: Unused, as objects are read by their labels.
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
        self.object_size, hidden = object_size, config.hidden_size

        def make(kind: type[Part], name: str) -> Any:
            part = kind.for_model(config, num_answers, name)
            part.name = name
            return part

        self.embedding = keras.layers.Embedding(
            vocabulary_size, hidden, keras.initializers.RandomNormal(stddev=0.3), name="embedding"
        )
        self.word_norm = keras.layers.LayerNormalization(epsilon=EPSILON, name="word_norm")
        self.grounding = make(grounding_registry[config.grounding], "grounding")
        self.composition = make(composition_registry[config.composition], "composition")
        self.mixture = ModuleMixture(modules=config.modules, name="mixture")
        self.head = make(head_registry[config.head], "head")
        for name in config.added_modules:  # Keras stores their weights under these attributes.
            setattr(self, f"added_{name}", make(module_registry[name], f"added_{name}"))
        self._is_old = object_size == SIZE_IN_0_1
        self.reader = Reader(self._is_old, name="reader")
        self.confidence = confidence.Confidence(self._is_old, name="confidence")
        self.build()

    def build(self, input_shape: Any = None) -> None:
        for layer in self.layers if not self.built else ():
            rank = {"word_norm": 2, "head": 2, "composition": 4}.get(layer.name, 3)
            layer.build((*[None] * (rank - 1), self.config.hidden_size))

    def take_vectors(self, words: Sequence[str], vectors: Mapping[str, np.ndarray]) -> None:
        self.reader.take_vectors(vectors)

    def upgraded_checkpoint(self, state: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        is_old = self._is_old and "fixed_1" not in state
        return migration.upgraded_checkpoint(self, state) if is_old else state

    def input_specs(self) -> list[tf.TensorSpec]:
        return list(specs(examples.FIELDS).values())

    def answer(self, inputs: Tensors, with_trace: bool = False) -> dict[str, tf.Tensor]:
        """From `sheet.INPUTS` to the outputs in docs/reference/signatures.md."""
        read = self.reader(inputs)
        run = self._run(Words.of(read), inputs, with_trace=with_trace)
        outputs, _, signs = self._best(run, read, inputs)
        words = run.words
        links = [words.roles, words.labels, words.keys, words.other_keys, read.starts, read.ends]
        picks = [tf.argmax(x, axis=2, output_type=tf.int32) for x in links]
        marks = [tf.reduce_max(words.relations, axis=2) > 0.5, read.is_definite > 0]
        outputs |= {
            "confidence": self.confidence(signs),
            "denotation": run.readings.root,
            "tags": tf.stack([*picks, *(tf.cast(x, tf.int32) for x in marks)], axis=2),
            "doubts": tf.reduce_max(confidence.word_doubts(words, inputs["words"] != ""), axis=2),
        }
        return outputs | ({"leaves": run.leaves, **run.trace._asdict()} if with_trace else {})

    def call(
        self,
        inputs: Sequence[tf.Tensor],
        training: bool | None = None,
        dropout: Dropout = NO_DROPOUT,
    ) -> tf.Tensor:
        """In training, a question with tags teaches the reader by them, and the chart gets them."""
        given = dict(zip(examples.FIELDS, inputs, strict=True))
        read, right = self.reader(given, dropout=dropout), _right(given)
        words = Words.of(read)
        if training:
            self.add_loss(tf.reduce_mean(teaching.loss(read, given)))
            words = teaching.taught(Words.of(teaching.blurred(read, given)), given)
        run = self._run(words, given, dropout.at(9).seed if training else None)
        chance = (run.readings.chance(right) + _FLOOR) / (1 + 2 * _FLOOR)
        if not training:  # The greater logit then tells whether its own answer is right.
            outputs, found = run.readings.best()
            is_right = tf.where(outputs["declines"], right.verdict[:, 2] > 0, agree(found, right))
            chance = (chance + tf.cast(is_right, tf.float32)) / 2
        return tf.math.log(tf.stack([chance, 1 - chance], axis=1))

    def calibrate(self, held_out: Examples) -> None:
        def judge(*inputs: tf.Tensor) -> tuple[tf.Tensor, ...]:
            given = dict(zip(examples.FIELDS, inputs, strict=True))
            read = self.reader(given)
            outputs, found, signs = self._best(self._run(Words.of(read), given), read, given)
            is_answer = (found.verdict[:, 2] == 0) & ~outputs["declines"]
            return signs, agree(found, _right(given)), is_answer

        traced = tf.function(judge, self.input_specs(), autograph=False)
        order = np.argsort(held_out.lengths)
        parts = [traced(*held_out.batch(x)[0]) for x in np.array_split(order, len(order) // 64 + 1)]
        signs, is_right, is_answer = map(np.concatenate, zip(*parts, strict=True))
        self.confidence.fit(signs[is_answer], is_right[is_answer])

    def _best(self, run: _Pass, read: Read, inputs: Tensors) -> tuple[dict, Outcome, tf.Tensor]:
        outputs, outcome = run.readings.best()
        chance = run.readings.chance(outcome)
        return outputs, outcome, confidence.signs(chance, outputs, outcome, read, run.words, inputs)

    def _run(
        self, words: Words, inputs: Tensors, seed: Any = None, with_trace: bool = False
    ) -> _Pass:
        """With a `seed`, it explores: doubtful words are leaves, and keys are drawn by chance."""
        is_word, training = inputs["words"] != "", seed is not None
        words = words._replace(
            roles=tf.where(is_word[..., None], words.roles, tf.one_hot(0, len(roles.ROLES))),
            is_option=tf.where(is_word, words.is_option, 0.0),
        )
        tokens, words = self._tokens(leaves.with_shared_objects(words), inputs["words"])
        is_leaf = tf.reduce_sum(tokens, axis=2) > (_LEAF_IN_TRAINING if training else _LEAF)
        places, is_leaf = leaves.leaf_places(is_leaf, words)
        table = self.word_norm(tf.convert_to_tensor(self.embedding.embeddings))
        vectors = project(tokens / (tf.reduce_sum(tokens, 2, keepdims=True) + 1e-9), table)
        matches = leaves.denotations(words, inputs, training)
        drawn = 0.0
        if training:
            drawn = noise.gumbel(tf.shape(words.keys), seed) * teaching.untagged(inputs)
        operators, features = leaves.operators(words, inputs, drawn, training)
        implied = table[self._known.index("thing")], 1.0, 0.0
        vectors, features["denotations"], features["operators"] = (
            tf.where(places[..., None] < 0, own, tf.gather(x, tf.nn.relu(places), batch_dims=1))
            for x, own in zip((vectors, matches, operators), implied, strict=True)
        )
        added = [getattr(self, f"added_{name}") for name in self.config.added_modules]
        parts = Parts(self.composition, self.grounding, self.mixture, (None, *added))
        chart, rows = Chart.over_leaves(parts, vectors, is_leaf, features, inputs["objects"])
        tabled = (part for part in added if isinstance(part, Tabled))
        tables = {part.name: chart.folded[part.name] | features[part.tables] for part in tabled}
        chart = dataclasses.replace(chart, folded=chart.folded | tables, training=training)
        root, trace = root_and_trace(chart, rows) if with_trace else (last_root(chart, rows), None)
        found = root.denotations * leaves.offered(inputs)
        readings = Readings(found, self.head(root.vector), words, matches, inputs)
        return _Pass(readings, words, tf.where(is_leaf, places, -2), trace)

    @property
    def _known(self) -> list[str]:
        """The chart's tokens."""
        return list(json.loads(self.description)["vocabulary"]["words"])

    def _tokens(self, words: Words, texts: tf.Tensor) -> tuple[tf.Tensor, Words]:
        """Each word's chance of being each of the chart's tokens. [batch, n, tokens]

        A model of release 0.1 may have tokens for words of its user's that match no label.
        """
        known = self._known
        marks = [[role.token == word for word in known] for role in roles.ROLES.values()]
        tokens = project(words.roles, np.array(marks, np.float32))
        if not self._is_old:
            return tokens, words
        is_own = np.arange(len(known)) >= migration.TOKENS
        own = tf.cast((hash_words(texts)[..., None] == hash_words(known)) & is_own, tf.float32)
        own *= tf.round(words.share(roles.LABEL) * words.labels[..., :1])
        has_own = tf.reduce_max(own, axis=2, keepdims=True)
        declines = tf.one_hot(roles.READINGS.index("decline"), len(roles.READINGS))
        reading = words.reading * (1 - declines * tf.reduce_max(has_own, axis=1)) + 1e-20
        reading /= tf.reduce_sum(reading, axis=1, keepdims=True)
        return tokens * (1 - has_own) + own, words._replace(reading=reading)


def _right(given: Tensors) -> Outcome:
    return Outcome(*(given[f"right_{name}"] for name in Outcome._fields))

"""Probes a model in this process."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from glt_tf.answering.rows import cut
from glt_tf.core import interruption
from glt_tf.core.answer import Answer
from glt_tf.data.batch import Batch
from glt_tf.data.objects import Objects, stack
from glt_tf.data.probes import Probe, Probed, probe_text
from glt_tf.data.tokenizer import MAX_WORDS, Encoded, Vocabulary, pad_tokens

if TYPE_CHECKING:
    from glt_tf.models.glt import GLT

_CELLS = 1 << 21  # in a batch: rows x words^2 x (words + objects)


def encode_probe(vocabulary: Vocabulary, probe: Probe) -> tuple[Encoded, list[int]]:
    """Also gives each token's object, or -1."""
    encoded = vocabulary.encode(probe_text(probe))
    spelt = dict(encoded.corrections)
    kept = [word for word in probe if vocabulary.ids.get(spelt.get(word.text, word.text))]
    return encoded, [-1 if word.focus is None else word.focus for word in kept] or [-1]


def focus_like(tokens: np.ndarray, focus: Sequence[Sequence[int]]) -> np.ndarray:
    table = np.full(tokens.shape, -1, np.int32)
    table[tokens != 0] = np.concatenate(focus)
    return table


class LocalProber:
    def __init__(self, model: "GLT", vocabulary: Vocabulary) -> None:
        import tensorflow as tf

        words = tf.TensorSpec([None, None, None], tf.int32)
        scenes = tf.TensorSpec([None, None, model.object_size]), tf.TensorSpec([None], tf.int32)
        self._run = tf.function(model.probe, [words, *scenes, words], autograph=False)
        self._vocabulary = vocabulary

    def __call__(self, scene: Objects, probes: Sequence[Probe]) -> list[Probed]:
        words = min(max(map(len, probes)), MAX_WORDS)
        size = max(1, _CELLS // (words**2 * (words + scene.count) + 1))
        return [probed for part in cut(probes, size) for probed in self._probe(scene, part)]

    def _probe(self, scene: Objects, probes: Sequence[Probe]) -> list[Probed]:
        interruption.check()
        encoded, focus = zip(*(encode_probe(self._vocabulary, p) for p in probes), strict=True)
        batch = Batch(pad_tokens([e.sentences for e in encoded]), *stack([scene] * len(probes)))
        logits, denotations = map(np.asarray, self._run(*batch, focus_like(batch.tokens, focus)))
        return [
            Probed(answer_from(self._vocabulary, each, p), denotation[: scene.count])
            for each, p, denotation in zip(
                encoded, special.softmax(logits, 1), denotations, strict=True
            )
        ]


def answer_from(vocabulary: Vocabulary, encoded: Encoded, probabilities: np.ndarray) -> Answer:
    if np.isnan(probabilities).any():
        return Answer(error="the model's output is NaN; are the object features in range?")
    return Answer(
        vocabulary.answers[probabilities.argmax()],
        float(probabilities.max()),
        unknown_words=encoded.unknown_words,
        corrections=encoded.corrections,
    )

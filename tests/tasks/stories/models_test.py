import functools

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from glt_tf.data.tokenizer import pad_tokens
from glt_tf.tasks.stories.config import CANConfig, EncDecConfig
from glt_tf.tasks.stories.models.can import CAN
from glt_tf.tasks.stories.models.encdec import EncDec
from tests.support import ANSWERS, WORDS, shaken
from tests.tasks.stories import transcription

MODELS = {
    "paper": (CAN, CANConfig(6), transcription.can),
    "improved": (CAN, CANConfig(6, hops=2), transcription.improved_can),
    "encdec": (EncDec, EncDecConfig(6), transcription.encdec),
    "deaf_encdec": (EncDec, EncDecConfig(6, read_feedback=False), transcription.encdec),
}
WORD = st.integers(1, WORDS - 1)
SENTENCE = st.lists(WORD, min_size=1, max_size=14)
EXAMPLE = st.tuples(
    st.lists(SENTENCE, min_size=1, max_size=6), SENTENCE, st.lists(WORD, max_size=3)
)


@functools.cache
def built(name):
    kind, config, _ = MODELS[name]
    keras.utils.set_random_seed(0)
    model = shaken(kind(config, WORDS, ANSWERS))
    specs = [tuple(model.input_specs()), model.answer_spec()]
    return model, tf.function(lambda inputs, answers: model(inputs, answers=answers), specs)


def as_inputs(examples, spare=0):
    query = pad_tokens([[question, reply] for _, question, reply in examples])
    story = np.pad(pad_tokens([story for story, *_ in examples]), [(0, 0), (0, spare), (0, spare)])
    return query, story, np.array([len(story) for story, *_ in examples], np.int32)


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=15)
@given(st.lists(EXAMPLE, min_size=1, max_size=4), st.integers(0, 3))
def test_any_batch_with_any_padding_matches_the_transcription(name, examples, spare):
    (model, run), answer = built(name), [3, 2, 0]
    logits = run(as_inputs(examples, spare), np.array([answer] * len(examples), np.int32))
    for found, example in zip(logits, examples, strict=True):
        expected = transcription.decode(model, MODELS[name][2](model, *example), answer)
        np.testing.assert_allclose(found, expected, atol=2e-4)


def test_decoding_reads_its_own_words_and_never_asks_after_a_reply(tmp_path):
    model, outputs = shaken(CAN(CANConfig(6, 1), WORDS, ANSWERS)), [".", "?", "?Who", "a", "b"]
    model.decoder.logits.bias.assign([0, 0, 50, 25, 0])
    inputs = as_inputs([([[1, 2], [3]], [4], []), ([[1, 2], [3]], [4], [5])])
    said = model.respond(*inputs, outputs)
    assert said["text"].numpy()[:, 0].tolist() == [2, 3]
    assert said["answer"].numpy()[:, 0].tolist() == [3, 3]
    free = model(inputs).numpy()
    np.testing.assert_allclose(
        free, model(inputs, answers=free.argmax(2).astype(np.int32)), atol=1e-5
    )

    model.save(tmp_path / "can.keras")
    np.testing.assert_allclose(
        keras.saving.load_model(tmp_path / "can.keras")(inputs), free, atol=1e-5
    )

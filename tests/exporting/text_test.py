"""The tokeniser in the graph against the one in Python."""

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from glt_tf.core.errors import InputError
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.exporting.text import GraphTokenizer
from glt_tf.models.saved import ModelSpec, find_model
from glt_tf.tasks.arithmetic.expressions import ExpressionVocabulary
from glt_tf.tasks.arithmetic.served import GraphExpressions
from glt_tf.tasks.clevr.questions import read_questions

VOCABULARY = ModelSpec.read(find_model("clevr")).vocabulary.extended(["café", "1.5", "3", "s"], [])
PIECES = [
    "cube",
    "RED",
    "Grey",
    "colours",
    "the",
    "is",
    "zebra",
    "spehres",
    "colr",
    "black",
    "CAFÉ",
    "\uff43ube",
    "\ufb01t",
    "3",
]
PIECES += [
    "1.5",
    "'s",
    "\u2019S",
    "\u201c",
    "\u2026",
    "\uff1f",
    "\u00a0",
    "\U0001f600",
    "球",
    "\u200b",
]
PIECES += [*"   ;?!.,-_'\t\n\x00\x01"]


@pytest.fixture(scope="module")
def tokenize():
    function = tf.function(GraphTokenizer(VOCABULARY), [tf.TensorSpec([None], tf.string)])

    def run(texts):
        rows = zip(*(x.numpy() for x in function(tf.constant(texts, tf.string))), strict=True)
        return [
            None
            if error
            else (
                [[t for t in words if t] for words in tokens.tolist() if any(words)],
                bool(unknown),
                dict(pair.split(">") for pair in corrections.decode().split()),
            )
            for tokens, unknown, error, corrections, _ in rows
        ]

    return run


def in_python(text, vocabulary: Vocabulary = VOCABULARY):
    try:
        encoded = vocabulary.encode(text)
    except InputError:
        return None
    return encoded.sentences, bool(encoded.unknown_words), dict(encoded.corrections)


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), max_size=6))
def test_they_agree_on_any_mix_of_words_and_marks(tokenize, texts):
    assert tokenize(texts) == [in_python(text) for text in texts]


def test_they_agree_at_the_limits(tokenize):
    texts = ["the cube " * 32, "the cube " * 32 + "a", "cube; " * 64, "cube; " * 65, "the is; a"]
    texts += ["cafe\u0301 cube", "cube\u0301", "colours"]
    expected = [in_python(text) for text in texts]
    assert [row is None for row in expected] == [False, True, False, True] + [False] * 4
    assert tokenize(texts) == expected


def test_they_agree_on_every_real_question(tokenize, real_data):
    texts = []
    for path in real_data.rglob("*.txt"):
        if "text" in path.name:
            texts += path.read_text().splitlines()
    folders = ("clevr", "closure", "closure_few_shot", "humans")
    for path in (path for name in folders for path in (real_data / name).rglob("*.json")):
        if "scenes" not in path.name:
            texts += [question.text for question in read_questions(path)]
    assert len(texts) > 40_000
    assert tokenize(texts) == [in_python(text) for text in texts]


def test_they_agree_on_expressions():
    vocabulary = ExpressionVocabulary()
    function = tf.function(GraphExpressions(vocabulary), [tf.TensorSpec([None], tf.string)])
    pieces = st.sampled_from([*"1+2*3+4 x\u00d7=?-\uff15\t", "What is ", "+7", "+7" * 31])

    @given(st.lists(st.lists(pieces, max_size=6).map("".join), min_size=1, max_size=6))
    def check(texts):
        found = function(tf.constant(texts))
        for text, tokens, error in zip(
            texts, found.tokens.numpy(), found.error.numpy(), strict=True
        ):
            expected = in_python(text, vocabulary)
            assert (None if error else [tokens[tokens > 0].tolist()]) == (expected and expected[0])

    check()

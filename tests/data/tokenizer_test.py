import pytest
from hypothesis import given
from hypothesis import strategies as st

from glt_tf.core.errors import InputError
from glt_tf.data.tokenizer import UNKNOWN, Vocabulary, sentences_of, split_question

VOCABULARY = Vocabulary.build(["what", "color", "gray", "cube", "it"], ["yes"], ["the", "is", "a"])


def words(text):
    return [[VOCABULARY.words[t] for t in tokens] for tokens in VOCABULARY.encode(text).sentences]


@pytest.mark.parametrize(
    "text",
    [
        "What color is the gray cube?",
        "  WHAT   colour is\tthe grey cube\r\n",
        "\ufeff\u201cWhat color\u2019s the \u2018gray\u2019 cube?!\u201d",
        "what\u00a0color, is the gray-cube...",
    ],
)
def test_ordinary_variations_give_the_same_tokens(text):
    assert words(text) == [["what", "color", "gray", "cube"]]
    assert VOCABULARY.encode(text).unknown_words == ()


def test_sentences():
    assert words("A cube; the. Gray. What is it?") == [["cube"], ["gray"], ["what", "it"]]


def test_unknown_words_are_reported_once_and_in_order():
    encoded = VOCABULARY.encode("what zebra colr is 2.5 zebra colr würfel")
    assert encoded.unknown_words == ("zebra", "2.5", "würfel")
    assert encoded.corrections == (("colr", "color"),)
    assert words("Why?") == words("The?") == [[UNKNOWN]]


@pytest.mark.parametrize("text", ["", "  ", "?", "; ."])
def test_an_empty_question_is_an_error(text):
    with pytest.raises(InputError, match="empty"):
        split_question(text)


def test_the_limit_is_64_words_in_a_sentence():
    assert len(split_question("cube " * 64 + ";" + "cube " * 64)) == 2
    with pytest.raises(InputError, match="65 words"):
        split_question("cube " * 65)


def test_extending_keeps_every_id():
    grown = VOCABULARY.extended(["ball", "cube", "the"], ["no", "yes"])
    assert grown.words == (*VOCABULARY.words, "ball")
    assert grown.answers == ("yes", "no")


@given(
    st.lists(st.sampled_from(["cube", "the", " ", ";", "'s"]) | st.text(max_size=3), max_size=12)
)
def test_no_word_is_silently_dropped(pieces):
    text = "cube " + "".join(pieces)
    kept = {word for sentence in words(text) for word in sentence}
    encoded = VOCABULARY.encode(text)
    accounted = kept | {*VOCABULARY.stop_words, *encoded.unknown_words, *dict(encoded.corrections)}
    assert all(word in accounted for sentence in split_question(text) for word in sentence)


@given(st.text(st.characters(codec="ascii") | st.sampled_from("As1. '")))
def test_plain_text_is_split_as_any_other(text):
    assert sentences_of(text) == sentences_of(text + "\N{EM DASH}")

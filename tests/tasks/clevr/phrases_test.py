import pytest
from hypothesis import given
from hypothesis import strategies as st

from glt_tf.data.probes import plain
from glt_tf.data.tokenizer import split_question
from glt_tf.tasks.clevr.dialogue.probes import counting
from glt_tf.tasks.clevr.phrases import definite_phrases


def checked(question):
    words = [word for sentence in split_question(question) for word in (*sentence, ";")]
    return [" ".join(words[p.start : p.end]) for p in definite_phrases(words) if p.checkable]


@pytest.mark.parametrize(
    ("question", "phrases"),
    [
        ("What is the shape of the red thing?", ["red thing"]),
        ("What color is the cube left of the ball?", ["ball", "cube left of the ball"]),
        ("Is the cube left of the ball?", ["ball", "cube"]),
        ("Is the cube left of the ball red?", ["ball", "cube left of the ball"]),
        ("Is the cube made of the same material as the ball?", ["cube", "ball"]),
        (
            "What size is the cube that is behind the ball and left of the block?",
            ["ball", "block", "cube that is behind the ball and left of the block"],
        ),
        ("There is a tiny ball; what is its color?", ["tiny ball"]),
        ("Is there a tiny ball?", []),
        ("What color is the cube closest to the ball?", ["ball"]),
        ("What color is the largest cube?", []),
        ("What color is the cube on the left?", []),
        ("Are the cubes red?", []),
    ],
)
def test_phrases_are_found_with_the_inner_ones_first(question, phrases):
    assert checked(question) == phrases


WORDS = "the the the cube square shape red other that is are there a left of behind and same as ;"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=12))
def test_any_words_give_nested_phrases_that_can_be_probed(words):
    words = [*words, ";"]
    found = definite_phrases(words)
    for index, phrase in enumerate(found):
        assert 0 < phrase.start <= phrase.noun < phrase.end < len(words)
        assert counting(plain(" ".join(words[phrase.start : phrase.end])))
        for other in found[:index]:
            inside = phrase.noun < other.start and other.end <= phrase.end
            assert inside or other.end <= phrase.start or phrase.end <= other.start

from hypothesis import given
from hypothesis import strategies as st

from glt_tf.data.spelling import Speller

WORDS = ["cylinder", "material", "purple", "block"]


@given(st.sampled_from(WORDS[:3]), st.integers(1, 4), st.sampled_from("qzj"))
def test_any_one_slip_after_the_first_letter_is_undone(word, place, letter):
    start, (this, next_), rest = word[:place], word[place : place + 2], word[place + 2 :]
    for middle in (next_, next_ + this, letter + next_, letter + this + next_):
        assert Speller(WORDS).correct(start + middle + rest) == word


def test_other_words_are_left_alone():
    assert [
        Speller(WORDS).correct(w) for w in ("black", "zebra", "flock", "cyl", "cylindrical")
    ] == [None] * 5

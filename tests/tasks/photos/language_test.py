"""Splitting questions, and the generator that teaches the reader."""

import itertools
import random

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest
import tensorflow as tf

from glt_tf.core.errors import InputError
from glt_tf.tasks.photos import tags
from glt_tf.tasks.photos.generator import grammar, graphs, questions, slots
from glt_tf.tasks.photos.layers import head, words
from glt_tf.tasks.photos.vocabulary import checked_words, split_words
from tests.tasks.photos.graphs import write_graphs

PIECES = st.sampled_from([*"ab1 ,.?'\u2019-/\t\u00e9", "n't", "'s", "whats", "isnt", "Colour"])


@hypothesis.given(st.lists(PIECES, max_size=20).map("".join))
def test_the_graph_splits_as_python_does(text):
    found = [word.decode() for word in words.split(tf.constant([text])).numpy()[0] if word]
    assert found == split_words(text)


@hypothesis.given(st.lists(PIECES, max_size=20).map("".join))
def test_words_that_the_codec_has_split_stay_as_they_are(text):
    hypothesis.assume(any(map(str.isalnum, text)))
    found = checked_words(text)
    assert split_words(" ".join(found)) == found


def test_a_question_as_people_type_it():
    assert checked_words("Whats the dog\u2019s COLOUR, isn't it 'red'?!") == [
        *("what", "'s", "the", "dog", "'s", "color", ",", "is", "n't", "it", "red")
    ]
    for text, cause in (("?!", "empty"), ("dog " * 49, "49 words"), ("a" * 1001, "1,001 bytes")):
        with pytest.raises(InputError, match=cause):
            checked_words(text)


def test_a_frame_gives_tags_and_a_tree():
    sentence, frame = (
        grammar.Sentence(),
        "is [big/value dog/name] <1> red/value or <2> sky_blue/value",
    )
    grammar.expand(frame, {}, sentence, {}, None, random.Random(0))
    assert [(x.text, x.role, x.part) for x in sentence.words[4:]] == [
        ("or", tags.SILENT, 0),
        ("sky", tags.VALUE, 2),
        ("blue", tags.JOINED, 0),
    ]
    places = {1: 0, 2: 1, 3: 2, 5: 3}
    assert sorted(grammar.spans(sentence.tree, places)) == [(0, 1, 2), (0, 2, 4), (2, 3, 4)]


def test_generated_questions_have_every_reading_and_whole_trees(tmp_path):
    scenes, lexicon = graphs.read_graphs(write_graphs(tmp_path))
    stock = slots.Stock(scenes, lexicon)
    made = list(itertools.islice(questions.generate(scenes, stock, "seed"), 2000))
    assert {question.reading for question in made} == set(tags.READINGS)
    for question in made:
        said = question.sentence.words
        assert split_words(" ".join(x.text for x in said)) == [x.text for x in said]
        leaves = [at for at, word in enumerate(said) if word.role > tags.JOINED]
        if leaves:
            places = {at: index for index, at in enumerate(leaves)}
            assert len(list(grammar.spans(question.sentence.tree, places))) == len(leaves) - 1
    assert "asian" not in lexicon.entries and "person" in lexicon.entries["man"].kinds


def test_a_count_is_that_of_independent_events():
    chances = np.random.default_rng(0).random((1, 12)).astype(np.float32)
    exact = np.ones(1)
    for chance in chances[0]:
        exact = np.convolve(exact, [1 - chance, chance])
    np.testing.assert_allclose(head.count_of(tf.constant(chances))[0, :13], exact, atol=1e-3)

"""The open CAN: how it finds names, and its training. tests/compatibility has its answers."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

import glt_tf
from glt_tf.chart.regularizers import Regularizers
from glt_tf.models.plain_backend import PlainBackend
from glt_tf.tasks.stories.any_story.generator.lists import word_lists
from glt_tf.tasks.stories.any_story.generator.questions import prose_questions
from glt_tf.tasks.stories.config import OpenCANConfig
from glt_tf.tasks.stories.open_can.examples import ExampleMaker
from glt_tf.tasks.stories.open_can.model import OpenCAN
from glt_tf.tasks.stories.open_can.tagger import NAMED, Tagger
from tests.support import eagerly


@pytest.fixture(scope="module")
def vocabulary():
    return glt_tf.load("any_story").spec.vocabulary


@pytest.fixture(scope="module")
def names(vocabulary):
    specs = [tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.bool)]
    tag = tf.function(Tagger(vocabulary).__call__, specs, autograph=False)

    def find(sentence):
        found = tag([sentence], [False])
        return [text.decode() for text in found.text.numpy()[found.role.numpy() == NAMED]]

    return find


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Will took the car keys to Dr. O'Neil's office", "Will|car keys|Dr. O'Neil's office"),
        ("The dog walks to the back garden", "dog|back garden"),
        ("Does the box of pins fit in the garden shed?", "box of pins|garden shed"),
        ("Is the red ball to the left of the saw", "red ball|saw"),
        ("Polar bears are afraid of wugs", "Polar bears|wugs"),
        ("He took the 'spare keys' to the girls' room", "spare keys|girls' room"),
        ("Then she quickly left it there", ""),
    ],
)
def test_names_are_found_whole(names, sentence, expected):
    assert "|".join(names(sentence)) == expected


def test_long_stories_run_a_few_at_a_time_with_the_same_gradient(vocabulary, monkeypatch):
    model = OpenCAN(OpenCANConfig(8, 1), len(vocabulary.words), vocabulary.num_answers)
    questions = list(itertools.islice(prose_questions(0, word_lists(vocabulary)), 20))
    inputs = *ExampleMaker(vocabulary, 320)(questions, [0]).batch(slice(3)), Regularizers(), 0
    with eagerly():
        whole = PlainBackend(model).gradients(*inputs)
        monkeypatch.setattr(OpenCAN, "rows_at_once", lambda *_: 2)
        parts = PlainBackend(model).gradients(*inputs)
    np.testing.assert_allclose(parts[0], whole[0], atol=1e-2)
    assert np.linalg.norm(parts[1] - whole[1]) < 0.05 * np.linalg.norm(whole[1])

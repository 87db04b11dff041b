"""The span CAN's parts, each beside a plain loop, and the text that goes into it."""

import random

import keras
import numpy as np
import pytest
import tensorflow as tf

import glt_tf
from benchmarks.reading import DECLINED, is_right
from glt_tf.data.batch import Examples, no_objects
from glt_tf.data.stream import Position, Stream
from glt_tf.tasks.stories.any_story import tokens as columns
from glt_tf.tasks.stories.any_story.answers import items_of, with_quoted_answer
from glt_tf.tasks.stories.any_story.examples import SpanExampleMaker
from glt_tf.tasks.stories.any_story.generator.cloze import cloze_questions
from glt_tf.tasks.stories.any_story.generator.lists import first_names, word_lists
from glt_tf.tasks.stories.any_story.generator.renaming import Renamer
from glt_tf.tasks.stories.any_story.tokenizer import StoryTokenizer
from glt_tf.tasks.stories.any_story.vocabulary import entries
from glt_tf.tasks.stories.config import SpanCANConfig
from glt_tf.tasks.stories.layers.chains import CHAINS, Chains, recurrence
from glt_tf.tasks.stories.layers.span_decoder import first_spans
from glt_tf.tasks.stories.models.span_can import SpanCAN
from glt_tf.tasks.stories.replies import hear
from glt_tf.tasks.stories.text import StoryQuestion

THREE = "Who do you mean: Ann Lee, Ann Cho or Bo?"
THINGS = "Which ones do you mean: milk or red apple?"


@pytest.fixture(scope="module")
def vocabulary():
    return glt_tf.load("any_story").spec.vocabulary


def test_chains_are_gated_loops_over_the_story_and_over_each_word():
    stems, rng = np.array([[5, 7, 5, 9, 5, 7], [7, 7, 3, 0, 0, 0]]), np.random.default_rng(0)
    gates, values = rng.random((2, 2, 6, CHAINS, 2), np.float32)
    flat = (tf.constant(x.reshape(12, -1)) for x in (gates, values))
    found = Chains.of(tf.constant(stems)).follow(*flat).numpy().reshape(values.shape)
    for row, node in zip(*np.nonzero(stems), strict=True):
        for chain in range(CHAINS):
            state = np.zeros(2)
            for other in range(5, node, -1) if chain % 2 else range(node):
                if stems[row, other] and (chain < 2 or stems[row, other] == stems[row, node]):
                    state += gates[row, other, chain] * (values[row, other, chain] - state)
            np.testing.assert_allclose(found[row, node, chain], state, atol=1e-6)


def test_the_recurrence_has_the_gradient_of_its_loop():
    kept, written, weights = np.random.default_rng(0).random((3, 14, 3), np.float32)
    kept[[0, 7]] = 0
    inputs = [tf.constant(kept), tf.constant(written)]
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(inputs)
        looped = tf.scan(lambda state, x: x[0] * state + x[1], inputs, tf.zeros(3))
        scores = [tf.reduce_sum(x * weights) for x in (recurrence(*inputs, tf.constant(7)), looped)]
    found, expected = (np.array(tape.gradient(score, inputs)) for score in scores)
    np.testing.assert_allclose(found[1], expected[1], atol=1e-5)
    np.testing.assert_allclose(found[0][kept > 0], expected[0][kept > 0], atol=1e-5)


def test_spans_with_the_same_words_share_an_index_and_keep_to_their_sentence():
    spans = first_spans(tf.constant([[4, 6, 4, 6, 0]]), tf.constant([[0, 0, 1, 1, -1]]))
    second = columns.MAX_SPAN
    assert spans[0, :, :3].numpy().tolist() == [[0, 1, -1], [second, -1, -1]] * 2 + [[-1] * 3]


def test_a_story_gives_the_same_scores_whole_and_in_blocks_and_from_a_file(vocabulary, tmp_path):
    keras.utils.set_random_seed(0)
    model = SpanCAN(SpanCANConfig(8, 1), len(vocabulary.words), vocabulary.num_answers)
    told = ("Ann took the key to bay 3.", "Bo sang.")
    rows = [StoryQuestion("", "Where is Ann?", answer="bay 3", story=told * n) for n in (8, 20)]
    examples = SpanExampleMaker(vocabulary, 1000)(rows)
    model.save(tmp_path / "model.keras")
    (one, answers), (both, _) = examples.batch(slice(1)), examples.batch(slice(2))
    alone = model(tuple(one), answers=answers).numpy()
    opened = keras.saving.load_model(tmp_path / "model.keras")
    beside = opened(tuple(both), answers=answers.repeat(2, axis=0)).numpy()
    np.testing.assert_allclose(beside[:1, :, : alone.shape[2]], alone, atol=1e-3)


def test_tokens_keep_their_places(vocabulary):
    text = "Dr. O'Neil didn't pay £4.50 at 9:30 a.m. for Zoë's mice. 图书馆!"
    found = StoryTokenizer(vocabulary)(tf.constant(["", text, "mouse"]))
    words = [text[start:end] for start, end in found.bounds.numpy()[:-1]]
    assert "|".join(words) == "Dr.|O'Neil|did|n't|pay|£4.50|at|9:30|a.m.|for|Zoë|'s|mice|.|图书馆|!"
    table = dict(zip([*words, "mouse"], found.columns.numpy(), strict=True))
    assert table["mice"][columns.STEM] == table["mouse"][columns.STEM]
    assert [table[x][columns.PART] for x in ("mice", "图书馆")] == [0, 1]
    assert [x for x in words if not table[x][columns.IS_NODE]] == ["at", "'s", ".", "!"]


@pytest.mark.parametrize(
    ("asked", "replies", "told", "asking"),
    [
        (THREE, ["I mean Cho"], "Ann Cho", ""),
        (THREE, ["the last one"], "Bo", ""),
        (THREE, ["Ann"], "", "Who do you mean: Ann Lee or Ann Cho?"),
        (THREE, ["it isn't Bo", "the second"], "Ann Cho", ""),
        (THREE, ["Bo, not Ann"], "Bo", ""),
        (THREE, ["I don't know if it is Bo"], "", THREE),
        (THREE, ["someone other than Bo"], "", THREE),
        (THREE, ["Zed"], "", THREE),
        (THINGS, ["the apple and the milk"], "milk and red apple", ""),
        (THINGS, ["bread"], "bread", ""),
        (THINGS, ["no idea"], "", THINGS),
        ("Who is he?", ["John"], "John", ""),
        ("Who is he?", ["not John"], "", "Who is he?"),
    ],
)
def test_replies_narrow_the_candidates(asked, replies, told, asking):
    heard = hear(asked, replies)
    assert (heard.told, heard.asking) == (told, asking)
    assert [reply for _, reply in heard.exchanges] == replies


def test_a_stored_answer_becomes_the_storys_words():
    story = ("The old king rode slowly to his castle, and wept.",)
    row = StoryQuestion("", "What did he do?", answer="he rode to his castle", story=story)
    assert with_quoted_answer(row).answer == "rode slowly to his castle"
    for answer, items in {"apple,the milk": 2, "$18,000": 1, "big, red": 1}.items():
        assert len(items_of(StoryQuestion("", answer=answer))) == items


def test_a_cloze_question_asks_for_a_phrase_of_its_sentence(vocabulary):
    forms = {form: (tag, lemma or form) for form, tag, lemma in entries(vocabulary.forms)}
    found = cloze_questions(["The miller hid the gold in the cellar."], forms, random.Random(0))
    asked = {question.text: question.answer for _, question in found}
    assert asked["Where did the miller hide the gold?"] == "the cellar"


def test_renaming_keeps_a_question_and_its_answer_true(vocabulary):
    rename = Renamer(random.Random(0), word_lists(vocabulary), first_names(vocabulary))
    row = StoryQuestion("", "Where is mary?", answer="garden", kind="qa1")
    (new,) = rename([StoryQuestion(**vars(row) | {"story": ("Mary went to the garden.",)})])
    name = new.text.removeprefix("Where is ").removesuffix("?")
    assert new.story[0].lower() == f"{name} went to the {new.answer}." and name != "mary"


def test_questions_about_one_story_share_a_batch():
    rows = np.arange(32)
    tokens = (rows // 4 + 1).reshape(-1, 1, 1)
    examples = Examples(tokens, rows, rows, no_objects, np.ones(32, int), groups=rows // 4)
    stream = Stream(lambda _: examples, 8, seed=0)
    batch, *_ = stream.take(Position(), 10)
    stream.close()
    assert np.unique(batch.tokens, return_counts=True)[1].tolist() == [4, 4]


def test_the_benchmark_counts_most_of_an_answer_but_no_guess():
    assert is_right({"answer": "the old blue bowl"}, "Blue bowl") and is_right({"answer": 2}, "two")
    assert not is_right({"answer": "bay 3"}, "bay 5") and not is_right({"answer": "no"}, DECLINED)
    assert not is_right({"answer": DECLINED}, "declined")

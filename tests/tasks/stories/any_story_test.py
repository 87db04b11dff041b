"""The open CAN: how it finds names, what the bundled model answers, and its training."""

import collections
import itertools
import json
import random
import re

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import glt_tf
from benchmarks.any_story import _NEW_ANIMALS, _NEW_NOUNS, errors, renamed
from glt_tf.chart.regularizers import Regularizers
from glt_tf.data.question import DECLINE
from glt_tf.models.plain_backend import PlainBackend
from glt_tf.tasks.stories.any_story.generator import retelling
from glt_tf.tasks.stories.any_story.generator.questions import prose_questions
from glt_tf.tasks.stories.any_story.generator.wording import ANY
from glt_tf.tasks.stories.files import read_stories
from glt_tf.tasks.stories.open_can.examples import ExampleMaker
from glt_tf.tasks.stories.open_can.tagger import NAMED, Tagger
from serving import Client
from tests.serving.servers import NAME, Server
from tests.support import CHECKOUT, eagerly, write_lines

STORY = CHECKOUT / "examples" / "errand.txt"
LISTS = dict.fromkeys(ANY, ("gloomy",))
TWO_MEN = (
    "Pieter van Dijk went to the boat shed. Иван walked into the 图书馆. Zoë stayed in the attic."
)


@pytest.fixture(scope="module")
def model():
    return glt_tf.load("any_story")


@pytest.fixture(scope="module")
def names(model):
    specs = [tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.bool)]
    tag = tf.function(Tagger(model.spec.vocabulary).__call__, specs, autograph=False)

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


@settings(max_examples=60)
@given(st.text(max_size=30), st.text("aA' ,.-s\x01\x02<>é李the", max_size=30))
def test_any_text_gets_a_response_or_an_error(model, question, story):
    (answer,) = model.answer([question], [f"Tom went to the barn. {story}"])
    assert answer.error or answer.answer or answer.declined or answer.clarification


@pytest.mark.parametrize(
    ("story", "question", "expected"),
    [
        ("Alice went to the kitchen. Bob went to the garden.", "Where is Alice?", "kitchen"),
        ("Mary went to the kitchen. Mary went to the library.", "Where is Mary?", "library"),
        ("Mary went to the garden and John went to the office.", "Where is Mary?", "garden"),
        ("John picked up the apple. John went to the office.", "Where is the apple?", "office"),
        (TWO_MEN, "Who is in the boat shed?", "Pieter van Dijk"),
        (TWO_MEN, "Where is Иван?", "图书馆"),
        (TWO_MEN, "Where is she?", "attic"),
        (STORY, "Where is the blue umbrella?", "bakery"),
        (STORY, "Who has the parcel?", "Mr. Okafor"),
    ],
)
def test_it_answers_with_the_storys_own_words(model, story, question, expected):
    assert model.answer(question, story).answer == expected


def test_it_names_the_candidates_and_declines_what_is_not_told(model):
    asked = model.answer("Where is he?", TWO_MEN)
    assert asked.clarification == "Who do you mean: Pieter van Dijk or Иван?"
    assert model.answer("Where is he?", TWO_MEN, "Pieter").answer == "boat shed"
    for question in ("Where is Sandra?", "Where is the lamp?", "How old is Zoë?"):
        answer = model.answer(question, TWO_MEN)
        assert (answer.answer, answer.declined) == (None, "The story does not say.")


def test_a_row_is_the_same_alone_and_beside_a_story_too_long_to_read(model):
    long = "Tom went to the barn. " * 999 + "Ann went to the mill."
    alone = model.answer("Where is Zoë?", TWO_MEN)
    short, cut = model.answer(["Where is Zoë?", "Where is Ann?"], [TWO_MEN, long])
    assert short.confidence == pytest.approx(alone.confidence, abs=1e-4) and not short.warnings
    assert cut.answer == "mill" and "first 680 sentences" in cut.warnings[0]
    assert max(cut.attention[0], key=lambda sentence: sentence.weight).place == 999


def test_the_page_shows_each_fact_behind_an_answer(command, tmp_path):
    story, page = tmp_path / "story.txt", tmp_path / "why.html"
    story.write_text("Ann took the key. Bob went to the <b> mill. Ann went to the barn. Bob sang.")
    result = command("ask", "--json", story=story, question="Where is the key?", html=page)
    record = json.loads(result.out)
    weights = [sentence["weight"] for sentence in record["attention"][0]]
    assert record["answer"] == "barn" and min(weights[0], weights[2]) > max(weights[1], weights[3])
    assert {0, 2} <= {place for hop in record["hops"] for place, _ in hop}
    assert "1. Ann took the key." in page.read_text() and "<b> mill" not in page.read_text()


def test_a_server_says_the_same(model, export_of):
    long = "Tom went to the barn. " * 400
    texts = ["Where is he?", "Where is he?", "Who has the parcel?", "Where is Tom?", "Why?", "?"]
    rows = (
        texts,
        [TWO_MEN, TWO_MEN, STORY.read_text(), long, TWO_MEN, TWO_MEN],
        [None, "Иван", *[None] * 4],
    )
    local = model.answer(*rows)
    with Server(export_of("any_story")) as server, Client(server.targets["grpc"], NAME) as client:
        served = client.answer(*rows)
        inputs = {"story": [STORY.read_text(), "..."], "question": texts[2:4], "feedback": [""] * 2}
        raw = client.predict(inputs)
    for name in ("answer", "clarification", "declined", "warnings", "error"):
        assert [getattr(x, name) for x in served] == [getattr(x, name) for x in local]
    assert (raw["text"].tolist(), raw["error"][1]) == ([b"Mr. Okafor", b""], b"story: it is empty")


def test_babi_with_other_names(model, real_data):
    by_task, rng = collections.defaultdict(list), random.Random(0)
    for question in read_stories(real_data / "babi" / "tasks_1-20_v1-2.tar.gz"):
        by_task[question.kind].append(question)
    found, _ = errors(model, [renamed(q, rng) for own in by_task.values() for q in own[:60]])
    assert len(found) == 20 and np.mean(list(found.values())) < 2


def test_the_generators_answers_can_be_written(model):
    first, second = (list(itertools.islice(prose_questions(3, LISTS), 400)) for _ in range(2))
    assert first == second and 0.1 < np.mean([q.expected == DECLINE for q in first]) < 0.4
    assert not any(set("<>(){}[]*~^|") & set(" ".join((q.text, *q.story))) for q in first)
    examples = ExampleMaker(model.spec.vocabulary, 320)(first, [0])
    assert len(examples) >= 0.99 * (len(first) + sum(bool(q.clarification) for q in first))


def test_written_stories_name_what_their_labels_do_and_are_in_no_test_set():
    stories = retelling.written_stories("train") + retelling.written_stories("val")
    texts = {" ".join(story.sentences) for story in stories}
    assert len(texts) == len(stories) > 800
    for story in stories:
        told = " ".join(story.sentences).lower()
        assert all(name.lower() in told for _, name in story.parts), told
    nouns = {name.split("_")[-1] for name in (*_NEW_NOUNS.split(), *_NEW_ANIMALS)}
    assert not nouns & set(re.findall(r"\w+", " ".join(texts).lower()))
    tested = read_stories(CHECKOUT / "benchmarks" / "prose_stories.jsonl")
    assert not texts & {" ".join(question.story) for question in tested}


def test_a_retold_story_has_other_nouns_and_answers_to_match(model):
    lists = LISTS | retelling.written_nouns()
    first, second = (
        list(itertools.islice(retelling.written_questions("val", 3, lists), 400)) for _ in range(2)
    )
    written = {x for story in retelling.written_stories("val") for x in story.sentences}
    assert first == second and np.mean([set(q.story) <= written for q in first]) < 0.5
    assert len(ExampleMaker(model.spec.vocabulary, 320)(first, [0])) >= 0.95 * len(first)


def test_fine_tuning_learns_a_users_question(command, tmp_path, monkeypatch):
    monkeypatch.setattr("glt_tf.tasks.stories.any_story.training_data._BLOCK", 512)
    rows = [
        {"story": "Ann went to the barn.", "question": "What mood is Ann in?", "answer": "busy"}
    ]
    flags = {"questions": write_lines(tmp_path / "q.jsonl", rows * 20), "init_from": "any_story"}
    flags |= {"task": "any_story", "max_examples": 640, "batch_size": 16, "validation_size": 30}
    flags |= {"warmup_steps": 1, "learning_rate": 3e-3, "average_decay": 0}
    result = command("train", model_dir=tmp_path / "run", **flags)
    assert result.status == 0, result.err
    tuned = glt_tf.load(tmp_path / "run")
    ((_, answer),) = tuned.answer_rows(itertools.islice(read_stories(flags["questions"]), 1))
    assert answer.answer == "busy"


def test_long_stories_run_a_few_at_a_time_with_the_same_gradient(model, monkeypatch):
    questions = list(itertools.islice(prose_questions(0, LISTS), 3))
    inputs = (
        *ExampleMaker(model.spec.vocabulary, 320)(questions, [0]).batch(slice(3)),
        Regularizers(),
        0,
    )
    with eagerly():
        whole = PlainBackend(model.model).gradients(*inputs)
        monkeypatch.setattr(type(model.model), "rows_at_once", lambda *_: 2)
        parts = PlainBackend(model.model).gradients(*inputs)
    np.testing.assert_allclose(parts[0], whole[0], atol=1e-2)
    assert np.linalg.norm(parts[1] - whole[1]) < 0.05 * np.linalg.norm(whole[1])

"""What the bundled `any_story` answers, and its training."""

import collections
import itertools
import json
import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glt_tf
from benchmarks.any_story import _NEW_ANIMALS, _NEW_NOUNS, errors, renamed
from glt_tf.data.question import DECLINE
from glt_tf.tasks.stories.any_story.examples import SpanExampleMaker
from glt_tf.tasks.stories.any_story.generator import retelling
from glt_tf.tasks.stories.any_story.generator.lists import word_lists
from glt_tf.tasks.stories.any_story.generator.notes import written_notes
from glt_tf.tasks.stories.any_story.generator.questions import prose_questions
from glt_tf.tasks.stories.files import read_stories
from serving import Client
from tests.serving.servers import NAME, Server
from tests.support import CHECKOUT, write_lines

STORY = CHECKOUT / "examples" / "errand.txt"
TWO_ROOMS = "Daniel went to the office. John moved to the hallway."
TWO_MEN = (
    "Pieter van Dijk went to the boat shed. Иван walked into the 图书馆. Zoë stayed in the attic."
)


@pytest.fixture(scope="module")
def model():
    return glt_tf.load("any_story")


@pytest.fixture(scope="module")
def lists(model):
    return word_lists(model.spec.vocabulary)


@pytest.fixture(scope="module")
def make(model):
    return SpanExampleMaker(model.spec.vocabulary, 1000)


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


@pytest.mark.parametrize(
    ("story", "question", "expected"),
    [
        ("Tom went to the park. Tom went to work.", "Where is Tom?", "work"),
        ("Mira is in the kitchen. Mira will go to the garden.", "Where is Mira?", "kitchen"),
        (
            "Otto went to the cellar. Otto would love to go to the beach.",
            "Where is Otto now?",
            "cellar",
        ),
        (
            "Cora picked up the ticket. She never gave the ticket to Emil.",
            "Who has the ticket?",
            "Cora",
        ),
        ("Tom went to the garden.", "Where is she?", None),
        ("Ida is in the shop. Leo told Ida to go to the bank.", "Where is Ida?", "shop"),
        ("Ida tried to open the safe but couldn't.", "Did Ida open the safe?", "no"),
        ("Ida managed to open the safe.", "Did Ida open the safe?", "yes"),
        ("Before Leo went to the mill, he went to the barn.", "Where is Leo?", "mill"),
        ("Leo went upstairs after he went to bay 3.", "Where is Leo?", "upstairs"),
        ("Leo took the crate to bay 3. Ida took the mop to bay 5.", "Where is the mop?", "bay 5"),
        ("Ida bought six melons on Friday.", "When did Ida buy the melons?", "Friday"),
        ("Ida bought six melons on Friday.", "How many melons did Ida buy?", "six"),
        ("Ida bought six melons on Friday.", "How much did the melons cost?", None),
    ],
)
def test_it_tells_what_happened_from_what_did_not(model, story, question, expected):
    answer = model.answer(question, story)
    assert (answer.answer, bool(answer.declined)) == (expected, expected is None)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("not Daniel", "hallway"), ("the second one", "hallway"), ("Daniel Smith", "office")],
)
def test_a_reply_chooses_a_candidate(model, reply, expected):
    assert model.answer("Where is he?", TWO_ROOMS, reply).answer == expected


def test_a_reply_that_names_nobody_never_ends_in_a_guess(model):
    again = model.answer("Where is he?", TWO_ROOMS, "I don't know")
    assert (again.answer, again.span) == (None, None)
    assert again.clarification == "Who do you mean: Daniel or John?"
    assert model.answer("Where is he?", TWO_ROOMS, ["I don't know", "John"]).answer == "hallway"
    declined = model.answer("Where is he?", TWO_ROOMS, "I don't know", ask_back=False)
    assert declined.declined and not (declined.answer or declined.clarification)


@pytest.mark.parametrize(
    "verb", ["is in", pytest.param("went to", marks=pytest.mark.xfail(reason="It takes the last."))]
)
def test_two_people_with_one_first_name(model, verb):
    story = f"Anna Smith {verb} the lab. Anna Jones {verb} the yard."
    assert model.answer("Where is Anna Smith?", story).answer == "lab"
    assert model.answer("Where is Anna?", story, "Anna Jones").answer == "yard"
    asked = model.answer("Where is Anna?", story)
    assert asked.clarification == "Who do you mean: Anna Smith or Anna Jones?"


def test_a_span_is_in_the_characters_of_the_text_as_given(model):
    story = "1 Zoë went to the shed.\n2 Where is the boat shed?\n3 Ann went to the boat\n  shed."
    answer = model.answer("Where is Ann?", story)
    assert (answer.answer, story[answer.span.start : answer.span.end]) == (
        "boat shed",
        "boat\n  shed",
    )
    assert answer.span[2:] == (1, 16, 25) and answer.to_dict()["span"]["place"] == 1
    assert model.answer("Is Ann in the boat shed?", story).span is None


def test_a_quantity_that_begins_a_line_is_no_line_number(model):
    story = "1. Ivan went to the depot.\n12 parcels arrived at noon."
    span = model.answer("How many parcels arrived?", story).span
    assert story[span.start : span.end] == "12"


def test_a_long_sentence_is_read(model):
    story = (
        "The rain fell, "
        + "and the wind blew, " * 30
        + "and the sky cleared. Ann went to the mill."
    )
    answer = model.answer("Where is Ann?", story)
    assert (answer.answer, answer.warnings) == ("mill", ())


def test_a_story_is_encoded_once_for_all_of_its_questions(monkeypatch):
    fresh, read = glt_tf.load("any_story"), []
    original = fresh.model.read_stories

    def counting(stories, which):
        read.append((len(stories), len(which)))
        return original(stories, which)

    monkeypatch.setattr(fresh.model, "read_stories", counting)
    answers = fresh.answer(["Where is John?", "Where is Daniel?"] * 15, TWO_ROOMS)
    assert read == [(1, 30)] and [x.answer for x in answers] == ["hallway", "office"] * 15


def test_a_row_is_the_same_alone_and_beside_a_story_too_long_to_read(model):
    long = "Tom went to the barn, as he did on every day of the week in the winter, to rest. " * 999
    long += "Ann went to the mill."
    alone = model.answer("Where is Zoë?", TWO_MEN)
    short, cut = model.answer(["Where is Zoë?", "Where is Ann?"], [TWO_MEN, long])
    assert short.confidence == pytest.approx(alone.confidence, abs=1e-4) and not short.warnings
    assert cut.answer == "mill" and "first 255 sentences" in cut.warnings[0]
    assert max(cut.attention[0], key=lambda sentence: sentence.weight).place == 999


def test_the_page_shows_each_fact_behind_an_answer(command, tmp_path):
    story, page = tmp_path / "story.txt", tmp_path / "why.html"
    story.write_text("Ann took the key. Bob went to the <b> mill. Ann went to the barn. Bob sang.")
    result = command("ask", "--json", story=story, question="Where is the key?", html=page)
    record = json.loads(result.out)
    weights = [sentence["weight"] for sentence in record["attention"][0]]
    assert record["answer"] == "barn" and min(weights[0], weights[2]) > max(weights[1], weights[3])
    assert {0, 2} <= {place for hop in record["hops"] for place, _ in hop}
    assert "3. Ann went to the <mark>barn</mark>." in page.read_text()
    assert "1. Ann took the key." in page.read_text() and "<b> mill" not in page.read_text()


def test_a_server_says_the_same(model, export_of):
    long = "3 men sang.\n" + "Tom went to the barn. " * 400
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
    for name in ("answer", "clarification", "declined", "warnings", "error", "span"):
        assert [getattr(x, name) for x in served] == [getattr(x, name) for x in local]
    assert (raw["text"].tolist(), raw["error"][1]) == ([b"Mr. Okafor", b""], b"story: it is empty")
    assert STORY.read_text()[raw["span_start"][0] : raw["span_end"][0]] == "Mr. Okafor"


def test_babi_with_other_names(model, real_data):
    by_task, rng = collections.defaultdict(list), random.Random(0)
    for question in read_stories(real_data / "babi" / "tasks_1-20_v1-2.tar.gz"):
        by_task[question.kind].append(question)
    found, _ = errors(model, [renamed(q, rng) for own in by_task.values() for q in own[:60]])
    assert len(found) == 20 and np.mean(list(found.values())) < 2


def test_the_generators_answers_can_be_written(make, lists):
    first, second = (list(itertools.islice(prose_questions(3, lists), 2000)) for _ in range(2))
    assert first == second and 0.1 < np.mean([q.expected == DECLINE for q in first]) < 0.4
    assert not any(set("<>(){}[]*~^|") & set(" ".join((q.text, *q.story))) for q in first)
    assert len(make(first)) >= 0.99 * (len(first) + sum(bool(q.clarification) for q in first))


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


def test_written_notes_have_answers_that_can_be_written_and_are_in_no_test_set(make):
    questions = [q for part in ("train", "val") for own in written_notes(part) for q in own]
    assert len(make(questions)) >= 0.99 * len(questions) > 9000
    tested = read_stories(CHECKOUT / "benchmarks" / "notes_questions.jsonl")
    assert not {x for q in questions for x in q.story if len(x) > 60} & {
        x for q in tested for x in q.story
    }


def test_a_retold_story_has_other_nouns_and_answers_to_match(make, lists):
    first, second = (
        list(itertools.islice(retelling.written_questions("val", 3, lists), 400)) for _ in range(2)
    )
    written = {x for story in retelling.written_stories("val") for x in story.sentences}
    assert first == second and np.mean([set(q.story) <= written for q in first]) < 0.5
    assert len(make(first)) >= 0.95 * len(first)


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

"""The bundled story models, through the commands and the Python API."""

import io
import json
import sys

import pytest

import glt_tf
from tests.support import CHECKOUT

STORY = CHECKOUT / "examples" / "story.txt"


@pytest.fixture(scope="module")
def model():
    return glt_tf.load("ibabi")


def test_it_asks_only_when_the_story_leaves_a_doubt(model):
    asked = model.answer("Where is he?", STORY)
    assert (asked.answer, asked.clarification) == (None, "Who is he?")
    answers = model.answer(
        ["Where is he?"] * 2 + ["Where is she?", ""], STORY, ["John", "Daniel", "x", None]
    )
    assert [a.answer for a in answers] == ["hallway", "office", "garden", None]
    assert [len(a.attention) for a in answers] == [2, 2, 1, 0]
    assert "empty" in answers[3].error
    assert model.answer("Where is he?", STORY, ask_back=False).answer is not None


def test_ask_takes_the_reply_from_its_input(command, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"John <b>\n")))
    flags = {"story": STORY, "question": "Where is he?", "html": tmp_path / "why.html"}
    result = command("ask", model="ibabi", **flags)
    for expected in ("Model: Who is he?", "Answer: hallway", "Before the reply", "After the reply"):
        assert expected in result.out
    page = (tmp_path / "why.html").read_text()
    assert (page.count("<table"), "John &lt;b&gt;" in page) == (2, True)


def test_a_model_with_a_closed_vocabulary_names_unknown_words(command, tmp_path):
    story = tmp_path / "story.txt"
    story.write_text(
        "1 Fred picked up the football.\n2 Fred gave the football to Jeff.\nZoe slept.", "utf-16"
    )
    result = command(
        "ask", "--json", model="babi", story=story, question="Who gave the football to Jeff?"
    )
    record = json.loads(result.out)
    assert (record["answer"], record["unknown_words"]) == ("Fred", ["zoe", "slept"])


def test_generate_evaluate_and_predict(command, tmp_path):
    assert command("generate", task="ibabi", output_dir=tmp_path, count=600, seed=7).status == 0
    result = command("evaluate", model="ibabi", questions=tmp_path, report=tmp_path / "r.json")
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["count"], list(report["by_group"])) == (180, ["iqa1", "iqa4", "iqa7"])
    for name in ("accuracy", "ask_accuracy", "answer_accuracy", "question_match"):
        assert report[name] > 0.95
    assert "SQueAnsAcc" in result.out

    questions = tmp_path / "mine.txt"
    questions.write_text("1 Where is Mary?\n1 Mary went to the office.\n2 Where is Mary?\n")
    result = command("predict", model="babi", questions=questions, output=tmp_path / "out")
    assert (tmp_path / "out").read_text() == "\noffice\n"
    assert "mine.txt, line 1: the story is empty" in result.err


def test_the_bundled_babi_model_on_the_real_test_sets(command, real_data, tmp_path):
    archive = real_data / "babi" / "tasks_1-20_v1-2.tar.gz"
    command("evaluate", model="babi", questions=archive, report=tmp_path / "r.json")
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["count"] == 20_000
    assert sum(task["accuracy"] >= 0.95 for task in report["by_group"].values()) >= 19


@pytest.mark.parametrize("architecture", ["can", "encdec"])
def test_training_learns_something(command, tmp_path, architecture):
    flags = {
        "task": "ibabi",
        "story_tasks": 1,
        "ibabi_problems": 600,
        "ratio": 1,
        "hidden_size": 16,
    }
    flags |= {"max_examples": 3200, "batch_size": 32, "learning_rate": 0.02, "warmup_steps": 5}
    assert command("train", model_dir=tmp_path, architecture=architecture, **flags).status == 0
    assert glt_tf.load(tmp_path).answer("Where is he?", STORY).clarification.startswith("Who is")

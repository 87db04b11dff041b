"""`clevr_humans` on the first example scene: a large blue cube on the left, a small yellow one."""

import io
import json
import sys

import pytest

import glt_tf
from tests.support import PICTURE, SCENES, example_scenes

CUBE = "What color is the cube?"
WHICH = "Which cube: the large one or the small one?"


@pytest.fixture(scope="module")
def model():
    return glt_tf.load("clevr_humans")


@pytest.fixture
def scene():
    return example_scenes()[0]


def test_it_asks_only_if_the_answer_depends_on_which(model, scene):
    asked = model.answer(CUBE, scene)
    assert (asked.answer, asked.clarification, asked.candidates) == (None, WHICH, (0, 2))
    assert model.answer("Is the cube red?", scene).answer == "no"
    assert model.answer("What color is the cylinder?", scene).answer == "green"
    assert model.answer(CUBE, scene, ask_back=False).answer in ("blue", "yellow")
    assert glt_tf.load("clevr").answer(CUBE, scene).answer in ("blue", "yellow")


def test_it_names_the_phrase_that_fits_nothing(model, scene):
    found = model.answer("What color is the cube behind the brown ball?", scene)
    assert (found.answer, found.missing) == (None, "the brown ball")
    assert model.answer("Is there a brown ball?", scene).answer == "no"


def test_replies_in_free_text(model, scene):
    replies = {
        "the left one": "blue",
        "Metal.": "yellow",
        "I mean the lrage one": "blue",
        "the one right of the red sphere": "yellow",
        "the second": "yellow",
        "not the small one": "blue",
        "the green one": None,
        "zebra": None,
    }
    answers = model.answer([CUBE] * len(replies), scene, list(replies), trees=False)
    assert [answer.answer for answer in answers] == list(replies.values())
    assert answers[2].corrections == (("lrage", "large"),)
    assert (answers[-1].clarification, answers[-1].unknown_words) == (WHICH, ("zebra",))


def test_twins_are_told_apart_by_place_and_the_tree_shows_the_one_meant(model, scene):
    scene["objects"][2] |= {"size": "large", "color": "blue", "material": "rubber"}
    question = "How many things are left of the cube?"
    assert (
        model.answer(question, scene).clarification == "Which cube: the left one or the right one?"
    )
    left, right = model.answer([question] * 2, scene, ["left", "right"])
    assert (left.answer, right.answer) == ("0", "3")
    assert [node.objects for node in right.tree.walk() if node.text == "cube"] == [(2,)]


def test_two_vague_phrases_take_two_replies(model, scene):
    question = "Is the cube the same size as the sphere?"
    assert model.answer(question, scene, ["rubber"]).clarification
    done = model.answer(question, scene, ["rubber", "rubber"])
    assert (done.answer, len(done.exchanges)) == ("no", 2)


def test_spelling_is_corrected_and_shown_but_real_words_are_not_changed(command):
    flags = {"scenes": SCENES, "image_index": 0, "model": "clevr"}
    result = command("ask", "--json", question="How many spehres are black?", **flags)
    record = json.loads(result.out)
    assert (record["corrections"], record["unknown_words"]) == ({"spehres": "spheres"}, ["black"])
    assert "spehres as spheres" in result.err


def test_the_dialogue_from_pixels_at_the_terminal_and_on_the_page(command, monkeypatch, tmp_path):
    typed = f"What colr is the cube?\nthe left one\n{CUBE}\nHow many spheres are there?\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
    lines = command("ask", image=PICTURE).out.splitlines()
    said = [line.split(" (")[0][:17] for line in lines if line.startswith(("Model", "Answer"))]
    assert said == ["Model: Which cube", "Answer: blue", "Model: Which cube", "Answer: 2"]

    flags = {"scenes": SCENES, "image_index": 0, "question": CUBE, "html": tmp_path / "why.html"}
    assert json.loads(command("ask", "--json", **flags).out)["clarification"] == WHICH
    assert WHICH in (tmp_path / "why.html").read_text()
    assert (
        json.loads(command("ask", "--json", feedback="<small>", **flags).out)["answer"] == "yellow"
    )
    assert "&lt;small&gt;" in (tmp_path / "why.html").read_text()


def test_the_benchmark_is_generated_and_scored(command, tmp_path):
    assert command("generate", task="ambiguous", output_dir=tmp_path, count=100).status == 0
    scenes = tmp_path / "scenes" / "CLEVR_val_scenes.json"
    command("evaluate", questions=tmp_path, scenes=scenes, report=tmp_path / "r.json")
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["count"] == 80
    for name in ("ask_accuracy", "answer_accuracy", "missing_accuracy", "accuracy_after_reply"):
        assert report[name] >= 0.9


@pytest.mark.parametrize(
    ("questions", "least"),
    [("humans/CLEVR-Humans-val.json", 0.72), ("clevr/questions/CLEVR_val_questions.json", 0.985)],
)
def test_real_questions(command, real_data, tmp_path, questions, least):
    flags = {"scenes": real_data / "clevr/scenes/CLEVR_val_scenes.json", "model": "clevr_humans"}
    command("evaluate", questions=real_data / questions, report=tmp_path / "r.json", **flags)
    assert json.loads((tmp_path / "r.json").read_text())["accuracy"] >= least

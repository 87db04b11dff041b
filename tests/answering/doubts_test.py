"""Every model says when it cannot know."""

import functools
import json
import shutil

import pytest

import glt_tf
from glt_tf.data.spelling import Speller
from glt_tf.models.saved import find_model
from glt_tf.training.run import train
from tests.support import example_scenes, write_json, write_lines

load = functools.cache(glt_tf.load)
SCENE = example_scenes()[0]
CROWD = {"objects": SCENE["objects"] * 3}
STORY = "Mary went to the garden. John went to the office."


@pytest.mark.parametrize("name", ["clevr", "clevr_humans"])
def test_scene_models_decline(name):
    declined = ["What is the capital of France?", "Сколько кубов?", "Is there a wooden cube?"]
    declined += ["How far is the cube from the sphere?", "What is it?", "Why is the ball red?"]
    for answer in load(name).answer(declined, SCENE):
        assert answer.declined and (answer.answer, answer.clarification) == (None, None)
    polite = load(name).answer("Please tell me how many cubes are in the photo.", SCENE)
    assert (polite.answer, polite.declined, polite.corrections) == ("2", None, ())
    asked = ["Is there a cube in the picture?", "How many cubes do you see?"]
    assert [answer.answer for answer in load(name).answer(asked, SCENE)] == ["yes", "2"]


def test_a_word_that_a_model_lacks_is_named():
    assert '"not"' in load("clevr").answer("How many things are not cubes?", SCENE).declined
    assert '"top"' in load("clevr").answer("Is the top cube red?", SCENE).warnings[0]
    assert "capital" in load("clevr").explain("What is the capital of France?", SCENE).html()


def test_real_words_are_left_alone():
    speller = Speller(["teal", "close", "horse"])
    assert [speller.correct(word) for word in ("tell", "closer", "house")] == [None] * 3
    assert [speller.correct(word) for word in ("hrose", "horses")] == ["horse"] * 2


def test_input_beyond_training_is_declined_or_gets_a_warning():
    model = load("clevr")
    assert not model.answer("How many things are there?", SCENE).warnings
    assert "15 objects" in model.answer("How many things are there?", CROWD).declined
    far = {"objects": [SCENE["objects"][0] | {"3d_coords": [40, 0, 0]}]}
    assert "a place unlike any" in model.answer("Is there a cube?", far).warnings[0]
    long = "Is there a cube" + " left of the red sphere" * 9
    assert "at most 26 words" in model.answer(long, SCENE, trees=False).warnings[0]


def test_a_folder_without_ranges_goes_by_its_answers(tmp_path):
    folder = shutil.copytree(find_model("clevr"), tmp_path / "old")
    stored = json.loads((folder / "model.json").read_text())
    write_json(folder / "model.json", {k: v for k, v in stored.items() if k != "ranges"})
    assert "counts to 10" in glt_tf.load(folder).answer("Is there a cube?", CROWD).warnings[0]


def test_a_run_stores_the_ranges_of_its_own_scenes(tmp_path):
    rows = [{"image_index": 1, "question": "How many things?", "answer": 3}] * 4
    files = (
        write_lines(tmp_path / "q.jsonl", rows),
        write_json(tmp_path / "s.json", example_scenes()),
    )
    settings = glt_tf.TrainSettings(max_examples=4, batch_size=4)
    data = glt_tf.DataSettings(questions=str(files[0]), scenes=str(files[1]))
    train(tmp_path / "run", glt_tf.GLTConfig(20), settings, data)
    seen, new = glt_tf.load(tmp_path / "run").answer(
        ["How many things?"] * 2, example_scenes()[::-1]
    )
    assert not seen.warnings
    assert "at most 3" in new.declined and "blue rubber cube has an attribute" in new.warnings[0]


def test_arithmetic_knows_its_range():
    small, large, long = load("arithmetic").answer(["2 + 3", "9 * 9 * 9", "+".join("1" * 12)])
    assert (small.answer, small.warnings, large.answer) == ("5", (), None)
    assert "over 100" in large.declined and "at most 15" in long.warnings[0]


def test_story_models_decline_and_warn():
    model = load("babi")
    for question in ("What is the capital of France?", "Where is Sandra?", "Where is the apple?"):
        answer = model.answer(question, STORY)
        assert answer.declined and answer.answer is None
    assert not model.answer("Where is Mary?", STORY).warnings
    assert '"library"' in model.answer("Where is Mary?", "Mary went to the library.").warnings[0]
    assert "last 130" in model.answer("Where is Mary?", f"{STORY} " * 70).warnings[0]

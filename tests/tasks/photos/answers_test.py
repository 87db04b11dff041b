"""The bundled `photos`, on the pretrained towers."""

import json

import pytest
from PIL import Image, ImageDraw

import glt_tf
from tests.support import PICTURE, house


@pytest.fixture(scope="module")
def model(photo_weights, load):
    return load("photos")


@pytest.fixture(scope="module")
def balls():
    image = Image.new("RGB", (640, 400), "white")
    for left, color in ((60, "red"), (380, "blue")):
        ImageDraw.Draw(image).ellipse((left, 100, left + 200, 300), color)
    return image


def test_a_photograph_is_asked_about_with_no_model_named(
    photo_weights, real_data, command, tmp_path
):
    elephant, page = real_data / "photos/images/n100552.jpg", tmp_path / "why.html"
    result = command("ask", "--json", image=elephant, question="What animal is this?", html=page)
    answer = json.loads(result.out)
    assert answer["answer"] == "elephant" and 0 < len(answer["tree"]["objects"]) < 6
    assert 0 < page.read_text().count('class="object"') < 10


def test_things_that_are_there_and_things_that_are_not(model, real_data):
    rows = {"an elephant": "yes", "a fence": "yes", "a horse": "no", "a samovar": "no"}
    rows |= {"a pachyderm": "yes", "an espresso grinder": "no"}
    answers = model.answer(
        [f"Is there {x}?" for x in rows], real_data / "photos/images/n100552.jpg"
    )
    assert [answer.answer for answer in answers] == list(rows.values())


def test_any_scene_hands_over_a_picture_that_is_not_clevrs(photo_weights):
    answers = glt_tf.load("any_scene").answer(["Is there a horse?"] * 2, [house(), PICTURE])
    assert [(x.answer, x.tree.module) for x in answers] == [("no", "ANY"), ("no", "EXISTS")]


def test_it_asks_back_when_a_phrase_fits_two(model, balls):
    question = "What color is the circle?"
    assert (
        model.answer(question, balls).clarification
        == "Which circle: the left one or the right one?"
    )
    replies = {"the left one": "red", "on the right": "blue", "not the red one": "blue"}
    assert {x: model.answer(question, balls, x).answer for x in replies} == replies
    assert model.answer(question, balls, "I don't know").clarification
    assert model.answer("How many circles are there?", balls).answer == "2"
    assert model.answer("What color is the giraffe?", balls).missing == "the giraffe"


def test_each_phrase_lights_its_boxes(model, balls):
    tree = model.answer("Is the red circle left of the blue circle?", balls).tree
    lit = {node.text: node.objects for node in tree.walk()}
    centres = model.objects(balls).regions[:, 1::2].mean(axis=1)
    red, blue = (centres[list(lit[x])] for x in ("is the red circle", "of the blue circle"))
    assert red.size and blue.size and red.max() < 0.5 < blue.min()


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("What ethnicity is the lady in the hat?", "race"),
        ("Is the man Asian?", "race"),
        ("Who is this woman?", "who someone is"),
        ("What does the sign say?", "cannot tell that"),
        ("Welche Farbe hat der große Kreis dort drüben auf diesem schönen Bild?", "English"),
    ],
)
def test_it_declines_with_no_guess(model, balls, question, reason):
    (answer,) = model.respond([glt_tf.Request(question, balls)])
    assert reason in answer.declined and answer.answer is None


def test_a_keras_file_answers_as_its_model_does(model, balls, tmp_path):
    model.model.save(tmp_path / "photos.keras")
    own, stored = (
        x.answer("Is there a red circle?", balls)
        for x in (model, glt_tf.load(tmp_path / "photos.keras"))
    )
    assert (own.answer, own.confidence) == (
        stored.answer,
        pytest.approx(stored.confidence, abs=1e-4),
    )

"""The bundled model, on worlds that it never saw."""

import json

import pytest

import glt_tf
from tests.tasks.any_scene.scenes import MARINA, table

ANSWERS = {
    "What color is the tug boat?": "red",
    "What's the blue yacht's flag?": "Norway",
    "How old is the captain?": "51",
    "How long is the blue yacht?": "9.5",
    "Is there a gray goose?": "yes",
    "Is there a zebra?": "no",
    "Is the white yacht insured?": "yes",
    "How many geese are on the wooden pier?": "2",
    "Count the vessels.": "3",
    "What is the captain steering?": "tug boat",
    "What is the blue yacht towed by?": "tug boat",
    "What material is the pier that the blue yacht is moored at?": "stone",
    "What rank is the sailor steering the boat that tows the blue yacht?": "captain",
    "How many vessels aren't white?": "2",
    "How many things are white or red?": "3",
    "How many vessels are longer than 10?": "2",
    "Is the tug boat longer than the white yacht?": "yes",
    "What color is the shortest vessel?": "blue",
    "Do the tug boat and the white yacht have the same flag?": "yes",
    "Are there more geese than tug boats?": "yes",
    "Is the tug boat red or blue?": "red",
    "List the colors of the yachts.": "blue, white",
    "What colr is the tug baot?": "red",
}


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("the blue one", "Norway"),
        ("Sorry, I was talking about the white one", "Malta"),
        ("the one moored at the stone pier", "Norway"),
        ("not the blue one", "Malta"),
        ("the longer one", "Malta"),
        ("the second", "Norway"),
    ],
)
def test_it_asks_which_and_takes_the_reply(model, reply, answer):
    text = "What flag does the yacht have?"
    first = model.answer(text, MARINA, trees=False)
    assert first.clarification == "Which yacht: the white one or the blue one?"
    assert (first.answer, first.candidates) == (None, (0, 1))
    assert model.answer(text, MARINA, reply, trees=False).answer == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("non-blue", "white"),
        ("anything but the blue one", "white"),
        ("except the blue one", "white"),
        ("other than blue", "white"),
        ("different from the blue one", "white"),
        ("any but the first", "white"),
        ("I don't mean the blue one", "white"),
        ("the white one, not the blue one", "white"),
        ("no, the blue one", "blue"),
        ("without a lid", None),
        ("ignore the blue one", None),
        ("Blue? No.", None),
        ("the done one", None),
    ],
)
def test_a_reply_that_excludes_never_picks_what_it_excludes(model, reply, answer):
    scene = table("color", "blue", "white", names=("mug", "mug"))
    result = model.answer("What color is the mug?", scene, reply, trees=False)
    assert (result.answer, bool(result.clarification)) == (answer, not answer)


def test_a_detectors_compound_names(model):
    names = ["hot dog", "teddy bear", "wine glass", "diningtable", "pottedplant"]
    scene = {
        "detection": {"classes": [*names, "firehydrant"]},
        "objects": [{"name": name, "detection_score": 1} for name in names],
    }
    expected = dict.fromkeys(["dog", "bear", "fire hydrant"], "no")
    expected |= dict.fromkeys(["hot dog", "glass", "dining table", "table", "plant"], "yes")
    found = model.answer([f"Is there a {name}?" for name in expected], scene, trees=False)
    assert {name: x.answer for name, x in zip(expected, found, strict=True)} == expected


def test_it_does_not_ask_when_the_answer_is_the_same(model):
    assert model.answer("What is the goose on?", MARINA, trees=False).answer == "pier"


def test_it_says_when_nothing_fits(model):
    result = model.answer("What is the flag of the green yacht?", MARINA, trees=False)
    assert (result.answer, result.missing) == (None, "the green yacht")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("What is the capital of France?", "not about anything in the scene"),
        ("How much does the tug boat weigh?", "does not record weight"),
        ("What is the age of the tug boat?", "does not record the age"),
        ("What is left of the tug boat?", "does not record positions"),
        ("What is the tug boat's name?", "name"),
        ("Why is the tug boat red?", "why"),
    ],
)
def test_it_declines_with_the_reason(model, text, reason):
    result = model.answer(text, MARINA, trees=False)
    assert (result.answer, result.confidence) == (None, None)
    assert reason in result.declined


def test_a_photographs_graph_gets_one_label_and_a_warning(model):
    def thing(name, size, *relations):
        return {"name": name, "x": 0, "y": 0, "w": size, "h": size, "relations": relations}

    riding = {"name": "riding", "object": "3"}
    objects = {"1": thing("boy", 90, riding), "2": thing("child", 9, riding), "3": thing("pony", 9)}
    scene = {"width": 100, "height": 100, "objects": objects, "photograph": True}
    result = model.answer("Who is riding the pony?", scene, trees=False)
    assert (result.answer, result.warnings) == ("boy", ("The scene also supports: child.",))
    assert result.confidence < 0.99


def test_a_bad_row_costs_no_other_its_answer(model):
    found = model.answer(["", "Count the geese.", "Count them."], [MARINA, MARINA, {"objects": 3}])
    assert [(x.answer, bool(x.error)) for x in found] == [(None, True), ("2", False), (None, True)]
    json.dumps([x.to_dict() for x in found])


def test_the_tuning_world(model, real_data):
    files = (real_data / "worlds" / f"warehouse_{x}" for x in ("questions.jsonl", "scenes.json"))
    assert glt_tf.evaluate_model(model, *files)["overall_accuracy"] >= 0.95

"""The bundled model, on worlds that it never saw."""

import json
import random
from pathlib import Path
from unittest import mock

import pytest

import glt_tf
from tests.tasks.any_scene.scenes import GARBLE, MARINA, ODD_SCENES, crowd, edge, table, thing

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
SHOP = {
    "objects": [
        thing("s1", "shelf", label="top shelf"),
        thing("s2", "shelf", label="low shelf"),
        thing("p1", "tea", title="Earl Grey", price="$4.50", stock=3, minStock=5, brand="Fenwold"),
        thing("p2", "tea", title="Sencha", price="$7.25", stock=9, minStock=5, brand="Fenwold"),
        thing("p3", "tea", title="Rooibos", price="$3.00", stock=0, minStock=0, brand="Ashby"),
        thing("l1", "lamp", is_on=True),
        thing("l2", "lamp", is_on=False),
    ],
    "relations": [edge("p1", "on", "s1"), edge("p2", "on", "s1"), edge("p3", "on", "s2")],
}
OPERATIONS = {
    "What is the total price of the teas?": ("$14.75", "SUM"),
    "What is the average stock of the teas?": ("4", "MEAN"),
    "How much more expensive is Sencha than Rooibos?": ("$4.25", "SPREAD"),
    "Which tea is below its minimum stock?": ("Earl Grey", "VALUES"),
    "What is the cheapest tea on the top shelf?": ("Earl Grey", "VALUES"),
    "Which shelf has the most teas?": ("top shelf", "VALUES"),
    "Which brand has the most teas?": ("Fenwold", "COMMONEST"),
    "Are there exactly three teas?": ("yes", "REACHES"),
    "Is Rooibos the only tea on the low shelf?": ("yes", "ONLY"),
    "Which tea is listed last?": ("Rooibos", "VALUES"),
    "Which lamp is off?": ("l2", "VALUES"),
    "sencha price": ("$7.25", "VALUES"),
}
ONCE_WRONG = (Path(__file__).parent / "samples" / "once_wrong.jsonl").read_text().splitlines()
STILL_MISREAD = ("superlative_scope", "non_iso_date")


def test_it_answers(model):
    found = model.answer(list(ANSWERS), MARINA, trees=False)
    assert {text: x.answer for text, x in zip(ANSWERS, found, strict=True)} == ANSWERS


def test_each_operation_is_the_root_of_its_tree(model):
    found = zip(OPERATIONS, model.answer(list(OPERATIONS), SHOP, trees=True), strict=True)
    assert {text: (x.answer, x.tree.module) for text, x in found} == OPERATIONS


def test_an_answer_lists_the_objects_that_it_is_about(model):
    counted = model.answer("How many teas cost over $4?", SHOP, trees=False)
    assert (counted.answer, counted.to_dict()["object_ids"]) == ("2", ["p1", "p2"])


def test_asking_back_about_many_questions_takes_no_more_calls_than_about_one(model):
    text, counts = "What flag does the yacht have?", []
    for copies in (1, 20):
        with mock.patch.object(model.runner, "run", wraps=model.runner.run) as run:
            found = model.answer([text] * copies, MARINA, trees=False)
        assert {x.candidates for x in found} == {(0, 1)}
        counts.append(run.call_count)
    assert counts[0] == counts[1]


def test_the_largest_scene_is_answered_like_a_small_one(model):
    texts = ["How many crates are red?", "Which crate is the heaviest?", "total weight of crates"]
    found = model.answer(texts, crowd(1200), trees=False)
    assert [x.answer for x in found] == ["399", "c1199", str(sum(range(1200)))]


@pytest.mark.parametrize("row", list(map(json.loads, ONCE_WRONG)), ids=lambda row: row["kind"])
def test_what_was_once_answered_wrongly_and_surely(model, row):
    model = glt_tf.load(row["model"]) if "model" in row else model
    found = model.answer(row["question"], row["scene"], row.get("feedback"), trees=False)
    moves = {"<declined>": found.declined, "<missing>": found.missing, "<ask>": found.clarification}
    if row["kind"] in STILL_MISREAD:
        assert found.confidence < 0.7
        pytest.xfail("The reader still misreads it, though it is no longer sure.")
    assert (found.answer or next(move for move, text in moves.items() if text)) in row["right"]


@pytest.mark.parametrize("count", [600, pytest.param(20_000, marks=pytest.mark.slow)])
def test_garbled_questions_and_replies_raise_nothing_but_a_clear_error(model, count):
    rng, scenes = random.Random(0), [model.objects(scene) for scene in ODD_SCENES]

    def garbled():
        return " ".join(rng.choices(GARBLE, k=rng.randint(1, 9)))

    texts = ["What color is the yacht?", "What is the weight of the box?"]
    requests = [
        glt_tf.Request(garbled() if n % 20 else rng.choice(texts), rng.choice(scenes), (garbled(),))
        for n in range(count)
    ]
    errors = {x.error for x in model.respond(requests) if x.error}
    assert errors <= {"the question is empty"}


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("the blue one", "Norway"),
        ("Sorry, I was talking about the white one", "Malta"),
        ("the one moored at the stone pier", "Norway"),
        ("not the blue one", "Malta"),
        ("the longer one", "Malta"),
        ("the second", "Norway"),
        ("number 1", "Norway"),
        ("y1", "Malta"),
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
        ("ignore the blue one", "white"),
        ("Blue? No.", None),
        ("the done one", None),
        ("I don't know", None),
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
        ("How much does the tug boat weigh?", "weigh"),
        ("What is the age of the tug boat?", "does not record the age"),
        ("What is left of the tug boat?", "left"),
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
    assert glt_tf.evaluate_model(model, *files)["overall_accuracy"] >= 0.92

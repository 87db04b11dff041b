"""The path that every question takes."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glt_tf
from glt_tf.core.errors import FailedError
from glt_tf.data.codec import MAX_CELLS
from glt_tf.data.objects import Objects
from glt_tf.data.request import Request
from glt_tf.tasks.any_scene.task import AnyScene

MUGS = [{"name": "mug", "color": "blue"}, {"name": "plate", "color": "white"}]
SCENE = {"objects": MUGS}
COLOR, PLATE = "What color is the mug?", "Is there a plate?"


class Faulty(AnyScene):
    """Raises what it is given for any question about a plate."""

    def __init__(self, error):
        self.error = error

    def doubt(self, answer, text, about, scope):
        if "plate" in text:
            raise self.error
        return answer


def faulty(load, error):
    model = glt_tf.Answerer(load("any_scene").runner)
    model.task = Faulty(error)
    return model


def test_whatever_one_row_raises_the_others_are_answered(load):
    model = faulty(load, IndexError("a fault"))
    answers = model.answer([COLOR, PLATE, COLOR, COLOR, PLATE], SCENE, trees=False)
    assert [answer.answer for answer in answers] == ["blue", None, "blue", "blue", None]
    assert "IndexError('a fault')" in answers[1].error
    with pytest.raises(IndexError):
        model.answer(PLATE, SCENE, trees=False)


def test_a_failure_that_is_no_row_s_stops_the_work(load):
    with pytest.raises(FailedError, match="stop"):
        faulty(load, FailedError("stop")).answer([COLOR, PLATE], SCENE, trees=False)


def test_an_endless_stream_is_answered_as_it_comes(load):
    requests = itertools.cycle([Request(COLOR, SCENE), Request("", SCENE)])
    first, second = itertools.islice(load("any_scene").respond(requests), 2)
    assert (first.answer, second.error) == ("blue", "the question is empty")


def test_a_scene_that_changes_between_requests_is_read_anew(load):
    colors, scene = ["red", "green", "blue"], {"objects": [{"name": "mug"}]}

    def rows():
        for color in colors:
            scene["objects"][0]["color"] = color
            yield {"question": COLOR, "answer": color, "scene": scene}

    model = load("any_scene")
    answers = model.respond(Request(COLOR, row["scene"]) for row in rows())
    assert [answer.answer for answer in answers] == colors
    assert glt_tf.evaluate_model(model, rows())["accuracy"] == 1


def test_likely_mistakes_are_named(load, tmp_path):
    model = load("any_scene")
    assert "glt_tf.Request" in next(model.respond([COLOR])).error
    for cause, call in {
        "no questions": lambda: glt_tf.evaluate_model(model, []),
        "model.save": lambda: glt_tf.evaluate_model(model.model, []),
        "each row its": lambda: glt_tf.evaluate_model(load("ibabi"), [], "Mary left."),
        "a file's name": lambda: load("ibabi").answer("Where is Mary?", "notes/day.txt"),
        r"\.svg": lambda: model.explain(COLOR, SCENE).save(tmp_path / "why.png"),
    }.items():
        with pytest.raises(glt_tf.InputError, match=cause):
            call()


def test_a_data_frame_gives_its_questions(load):
    model, frame = load("any_scene"), pd.DataFrame({"id": [1, 2], "Question": [COLOR, PLATE]})
    for questions in (frame, frame["Question"]):
        assert [x.answer for x in model.answer(questions, SCENE, trees=False)] == ["blue", "yes"]
    whole = pd.DataFrame({"question": [COLOR] * 2, "scene": [SCENE] * 2, "reply": [None, "a"]})
    assert [x.answer for x in model.answer(whole, feedback=whole["reply"])] == ["blue"] * 2
    good, blank = model.answer(pd.DataFrame({"question": [COLOR, None]}), SCENE, trees=False)
    assert (good.answer, bool(blank.error)) == ("blue", True)
    with pytest.raises(glt_tf.InputError, match="pass the column"):
        model.answer(frame.rename(columns={"Question": "text"}), SCENE)
    with pytest.raises(glt_tf.InputError, match="about 2 scenes"):
        model.answer(frame.assign(image_id=[7, 8]), SCENE)


def test_a_list_of_objects_is_one_scene_for_as_many_questions(load):
    model, other = load("any_scene"), {"objects": MUGS[:1]}
    for scene, expected in ((MUGS, "yes"), (pd.DataFrame(MUGS), "yes"), ([SCENE, other], "no")):
        answers = model.answer([COLOR, PLATE], scene, trees=False)
        assert [answer.answer for answer in answers] == ["blue", expected]


@given(st.lists(st.tuples(st.integers(1, 60), st.integers(0, 64)), max_size=40), st.booleans())
def test_batches_hold_every_row_once_within_the_budget(load, sizes, trees):
    codec = load("clevr").codec
    scenes = (Objects(np.zeros((count, 15)), np.zeros((count, 2))) for _, count in sizes)
    rows = [codec.prepare(Request("red " * n, x)) for (n, _), x in zip(sizes, scenes, strict=True)]
    batches = list(codec.batches(rows, trees))
    assert sorted(itertools.chain(*batches)) == list(range(len(rows)))
    for batch in batches:
        padded = np.max([codec.size(rows[index], trees) for index in batch], axis=0)
        assert len(batch) * math.prod(padded) <= MAX_CELLS

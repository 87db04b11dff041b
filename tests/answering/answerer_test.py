import pytest

import glt_tf
from glt_tf.tasks.clevr.questions import read_questions
from tests.support import QUESTIONS, example_scenes


@pytest.fixture(scope="module")
def model():
    return glt_tf.load("clevr")


def nodes(tree):
    return [tree, *(node for child in tree.children for node in nodes(child))]


def test_the_same_answers_alone_and_in_a_batch(model):
    rows = list(read_questions(QUESTIONS))
    texts, scenes = [r.text for r in rows], [example_scenes()[r.image_index] for r in rows]
    alone = list(map(model.answer, texts, scenes))
    assert [answer.answer for answer in alone] == [row.answer for row in rows]
    whole = glt_tf.load(backend="kernel")
    # Along one tree, the chart's unlikely readings are left out.
    for own, trees, error in (model, True, 1e-4), (whole, False, 1e-4), (model, False, 0.01):
        together = own.answer(texts, scenes, trees=trees)
        assert [a.answer for a in together] == [a.answer for a in alone]
        assert [a.confidence for a in together] == pytest.approx(
            [a.confidence for a in alone], error
        )
        assert all((answer.tree is not None) == trees for answer in together)


def test_the_tree_finds_the_objects_that_phrases_mean(model):
    question = "There is a small thing behind the green cylinder; what is it made of?"
    tree = model.answer(question, example_scenes()[0]).tree
    meant = {node.text: node.objects for node in nodes(tree)}
    assert meant["green cylinder"] == (3,)
    assert meant["small thing behind green cylinder"] == (2,)
    assert [child.text for child in tree.children][1] == "what it made"


def test_edge_cases_are_answered(model):
    scene = example_scenes()[0]
    assert model.answer("How many cubes are there?", {"objects": []}).answer == "0"
    crowd = {"objects": (scene["objects"] * 13)[:64]}
    odd = ["Cubes?", "Why?", "There is a cube. It is blue. What size is it?", "red " * 64]
    assert all(answer.answer or answer.declined for answer in model.answer(odd, crowd))
    assert model.answer([], scene) == []


def test_a_bad_question_raises_alone_and_is_marked_in_a_batch(model):
    scene = example_scenes()[0]
    with pytest.raises(glt_tf.InputError, match="empty"):
        model.answer(" ", scene)
    answers = model.answer(["", "How many cubes are there?", None, "x"], [scene, scene, scene, {}])
    assert [answer.answer for answer in answers] == [None, "2", None, None]
    assert [answer.error is None for answer in answers] == [False, True, False, False]
    with pytest.raises(glt_tf.InputError, match="2 questions, but 1 scenes"):
        model.answer(["a", "b"], [scene])

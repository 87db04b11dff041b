import pytest

from glt_tf.core.answer import Answer
from glt_tf.core.tree import Node
from glt_tf.data.question import Question
from glt_tf.evaluation.dialogue import DialogueScorer
from glt_tf.evaluation.scoring import expected_calibration_error, format_accuracy
from glt_tf.tasks.clevr.constituents import ConstituentScorer
from glt_tf.tasks.clevr.questions import ClevrQuestion
from glt_tf.tasks.clevr.scenes import SceneFile
from glt_tf.tasks.clevr.scoring import ClosureScorer
from tests.support import SCENES


def test_calibration_error_weighs_each_bin_by_its_size():
    confidences, right = [1, 1, 1, 0.25], [True, True, False, True]
    assert expected_calibration_error(confidences, right) == pytest.approx((1 + 0.75) / 4)


def test_clevr_s_question_types_are_gathered_into_its_five_categories():
    scorer = ClosureScorer()
    rights = "count", "exist", "less_than", "query_size", "query_color", "equal_shape"
    for kind in (*rights, "equal_integer", "unheard_of"):
        scorer.add(ClevrQuestion("", answer="a", kind=kind), "a" if kind in rights else "b")
    report = scorer.report()
    assert {name: tuple(x.values()) for name, x in report["by_category"].items()} == {
        "count": (1, 1),
        "exist": (1, 1),
        "compare_numbers": (0.5, 2),
        "query_attribute": (1, 2),
        "compare_attribute": (1, 1),
    }
    assert "compare_numbers" in format_accuracy(report)


def test_dialogue_metrics():
    asks, says, finds_none = Answer(clarification="Who?"), Answer("a"), Answer(missing="the cube")
    vague = Question("", answer="a", expected="ask", clarification="who?")
    clear, impossible = Question("", answer="a"), Question("", expected="missing")
    scorer = DialogueScorer()
    for row in [
        (vague, asks, says),
        (vague, Answer("b"), Answer("b")),
        (clear, says, says),
        (clear, asks, asks),
        (clear, finds_none, finds_none),
        (impossible, finds_none, finds_none),
    ]:
        scorer.add(*row)
    halves = ("decision_accuracy", "ask_accuracy", "accuracy_after_reply", "question_match")
    halves += ("overall_accuracy",)
    thirds = ("answer_accuracy", "needless_questions")
    expected = dict.fromkeys(halves, 0.5) | dict.fromkeys(thirds, 1 / 3)
    assert scorer.report() == expected | {"missing_accuracy": 1, "decision_by_type": {}}


def tree(nested, objects):
    if isinstance(nested, str):
        return Node(nested, "WORD", 1, 1, objects)
    children = tuple(tree(child, objects) for child in nested)
    return Node(" ".join(child.text for child in children), "SKIP", 1, 1, objects, children)


def test_only_a_phrase_that_is_a_node_counts_and_its_objects_are_scored():
    scorer = ConstituentScorer(SceneFile(SCENES))
    nested = ("red", ("cube", ("behind", ("green", "cylinder"))))  # Object 3 is that cylinder.
    scorer.add(Question(""), Answer("x", tree=tree(nested, (1, 0, 0, 1, 0))))
    assert scorer.report() == {"constituent_recall": 0.5, "denotation_f1": 2 / 3}

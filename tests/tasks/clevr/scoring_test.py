import dataclasses

import pytest

from glt_tf.core.errors import InputError
from glt_tf.evaluation.scoring import format_accuracy
from glt_tf.tasks.clevr.questions import ClevrQuestion, read_questions
from glt_tf.tasks.clevr.scenes import SceneFile
from glt_tf.tasks.clevr.scoring import ClosureScorer


def report(*rows):
    scorer = ClosureScorer()
    for predicted, fields in rows:
        scorer.add(ClevrQuestion("here", **{"answer": "yes", **fields}), predicted)
    return scorer.report()


def test_by_question_type():
    count, exist = {"kind": "count"}, {"kind": "exist"}
    result = report(("yes", count), (None, count), ("yes", exist), ("yes", {"answer": None}))
    assert (result["accuracy"], result["count"]) == (2 / 3, 3)
    assert (result["unanswered"], result["unlabelled"]) == (1, 1)
    assert result["by_group"]["count"] == {"accuracy": 0.5, "count": 2}


def test_closure_is_the_mean_over_templates_without_baselines():
    rows = [("yes", {"template": "or_mat"})] * 3 + [("no", {"template": "and_mat_spa"})]
    result = report(*rows, ("no", {"template": "or_mat_baseline"}))
    assert (result["accuracy"], result["count"]) == (0.5, 4)
    assert "not in the mean" in format_accuracy(result)


def test_one_reading_scores_the_whole_ambiguous_template():
    ambiguous = {"template": "embed_mat_spa", "alternative_answer": "no"}
    result = report(*[("no", ambiguous)] * 3, ("yes", ambiguous))
    assert (result["accuracy"], result["strict_accuracy"]) == (0.75, 0.25)


def test_the_second_reading_is_worked_out_where_a_file_lacks_it(real_data):
    scorer = ClosureScorer(SceneFile(real_data / "clevr/scenes/CLEVR_val_scenes.json"))
    for question in read_questions(real_data / "closure/embed_mat_spa_val.json", True):
        published = dataclasses.replace(question, alternative_answer=None)
        scorer.add(published, question.alternative_answer)
    assert scorer.report()["accuracy"] == 1 > scorer.report()["strict_accuracy"]


def test_nothing_to_score():
    with pytest.raises(InputError, match="no question has an answer"):
        report(("yes", {"answer": None}))

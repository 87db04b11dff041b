"""Runs a model over questions with answers, and gathers the scores that apply."""

import collections
import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from glt_tf.answering.answerer import Answerer
from glt_tf.core.answer import Answer, as_written
from glt_tf.core.errors import InputError, errors_at
from glt_tf.core.iterables import peek
from glt_tf.core.progress import with_progress
from glt_tf.data.doubts import quoted
from glt_tf.data.question import Question
from glt_tf.data.sources import ObjectSource
from glt_tf.evaluation.dialogue import DialogueScorer
from glt_tf.evaluation.scoring import Scorer, expected_calibration_error, format_accuracy

_SURE = 0.9
_log = logging.getLogger(__name__)
_LABELS = {
    "calibration_error": "Expected calibration error",
    "confident_errors": "Wrong among answers over 90% confident",
    "overall_accuracy": "The right move, and the right answer",
    "decision_accuracy": "The right first move (SQueAnsAcc)",
    "ask_accuracy": "Asks when it should (SQueAcc)",
    "answer_accuracy": "Answers when it should (AnsAcc)",
    "missing_accuracy": "Says so when nothing fits",
    "decline_accuracy": "Declines when it should",
    "needless_questions": "Asks when it need not",
    "question_match": "Asks the stored question",
    "accuracy_after_reply": "Right on the ambiguous ones, after the reply",
    "constituent_recall": "Constituent recall",
    "denotation_f1": "Denotation F1",
}


def evaluate(
    answerer: Answerer,
    questions: Iterable[Question],
    source: ObjectSource | None = None,
    on_answer: Callable[[Question, str | None], None] | None = None,
    origin: object = "the questions",
    *,
    ask_back: bool | None = None,
    interpretability: bool = False,
    guess: bool = False,
) -> dict[str, Any]:
    """The report, whose fields docs/reference/commands.md describes.

    By default a story model may ask back, and a scene model only on a benchmark of that.
    A declined question scores as the "unknown" that `predict` writes, unless `guess` is set.
    """
    task = answerer.task
    scorer, dialogue = task.scorer(source) or Scorer(), DialogueScorer()
    trees = task.tree_scorer(source) if interpretability else None
    if interpretability and not (trees and answerer.has_trees):
        raise InputError("--interpretability is for a GLT with objects")
    confidences, right, tested = [], [], bool(ask_back)
    stored = collections.Counter[str]()
    rows = _responses(answerer, questions, source, ask_back, interpretability)
    for question, first, final in with_progress(rows):
        declined = not final.error and bool(final.declined or final.answer is None)
        final = as_written(final, guess)
        scorer.add(question, final.answer, declined)
        dialogue.add(question, first, final)
        if trees:
            trees.add(question, final)
        tested |= ask_back is None and bool(question.expected)
        if final.confidence is not None and final.answer and (question.answer or question.expected):
            confidences.append(final.confidence)
            right.append(question.is_right(final.answer))
        if question.answer:
            stored[question.answer] += 1
        if on_answer:
            on_answer(question, None if declined and not guess else final.answer)
    with errors_at(origin):
        report = scorer.report()
    beyond = [x for x, _ in stored.most_common() if not task.can_answer(x, answerer.scope)]
    if beyond:
        count = sum(stored[answer] for answer in beyond)
        _log.warning(
            "%d stored answers are none that the model can give: %s", count, quoted(beyond)
        )
    report["guess"] = guess
    report["calibration_error"] = expected_calibration_error(confidences, right)
    sure = [ok for ok, confidence in zip(right, confidences, strict=True) if confidence > _SURE]
    report["confident_errors"] = 1 - sum(sure) / len(sure) if sure else None
    return report | (dialogue.report() if tested else {}) | (trees.report() if trees else {})


def _responses(
    answerer: Answerer,
    questions: Iterable[Question],
    source: ObjectSource | None,
    ask_back: bool | None,
    trees: bool,
) -> Iterator[tuple[Question, Answer, Answer]]:
    """Each row, the model's first response, and its response after the row's reply."""
    head, rows = peek(questions, 100)
    if ask_back is None:
        ask_back = answerer.task.reads_stories or any(row.expected for row in head)
    if not ask_back:
        return ((row, answer, answer) for row, answer in answerer.answer_rows(rows, source, trees))
    if trees:
        raise InputError("--interpretability needs --noask_back")
    return answerer.dialogues(rows, source)


def format_report(report: dict[str, Any]) -> str:
    more = (f"{text}: {report[n]:.2%}" for n, text in _LABELS.items() if report.get(n) is not None)
    return format_accuracy(report, more)

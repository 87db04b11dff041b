"""Runs a model over questions with answers, and gathers the scores that apply."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from glt_tf import scoring
from glt_tf.answerer import Answerer
from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.data.questions import Question
from glt_tf.data.scenes import SceneFile
from glt_tf.data.sources import ObjectSource
from glt_tf.evaluation.calibration import expected_calibration_error
from glt_tf.evaluation.constituents import ConstituentScorer
from glt_tf.evaluation.dialogue import DialogueScorer
from glt_tf.progress import with_progress
from glt_tf.story_answerer import StoryAnswerer

_LABELS = {
    "calibration_error": "Expected calibration error",
    "decision_accuracy": "The right first move (SQueAnsAcc)",
    "ask_accuracy": "Asks when it should (SQueAcc)",
    "answer_accuracy": "Answers when it should (AnsAcc)",
    "missing_accuracy": "Says so when nothing fits",
    "needless_questions": "Asks when it need not",
    "question_match": "Asks the stored question",
    "accuracy_after_reply": "Right on the ambiguous ones, after the reply",
    "constituent_recall": "Constituent recall",
    "denotation_f1": "Denotation F1",
}


def evaluate(
    answerer: Answerer | StoryAnswerer,
    questions: Iterable[Question],
    source: ObjectSource | None = None,
    on_answer: Callable[[Question, str | None], None] | None = None,
    origin: object = "the questions",
    *,
    ask_back: bool | None = None,
    interpretability: bool = False,
) -> dict[str, Any]:
    """The report, whose fields docs/commands.md describes.

    By default a story model may ask back, and a scene model only on a benchmark of that.
    """
    scenes = source if isinstance(source, SceneFile) else None
    scorer, dialogue, trees = scoring.Scorer(scenes), DialogueScorer(), ConstituentScorer(scenes)
    confidences, right, tested = [], [], bool(ask_back)
    rows = _responses(answerer, iter(questions), source, ask_back, interpretability)
    for question, first, final in with_progress(rows):
        scorer.add(question, final.answer, responded=not final.error)
        dialogue.add(question, first, final)
        trees.add(question, final)
        tested |= ask_back is None and bool(question.expected)
        if final.confidence is not None and final.answer and question.answer:
            confidences.append(final.confidence)
            right.append(final.answer.lower() == question.answer.lower())
        if on_answer:
            on_answer(question, final.answer)
    try:
        report = scorer.report()
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    report["calibration_error"] = expected_calibration_error(confidences, right)
    return (
        report
        | (dialogue.report() if tested else {})
        | (trees.report() if interpretability else {})
    )


def format_report(report: dict[str, Any]) -> str:
    """The accuracy stays at the end, where scripts look for it."""
    tables, *accuracy = scoring.format_report(report).rpartition("Accuracy: ")
    more = (
        f"{label}: {report[n]:.2%}\n" for n, label in _LABELS.items() if report.get(n) is not None
    )
    return "".join([tables, *more, *accuracy])


def _responses(
    answerer: Answerer | StoryAnswerer,
    questions: Iterator[Question],
    source: ObjectSource | None,
    ask_back: bool | None,
    trees: bool,
) -> Iterator[tuple[Question, Answer, Answer]]:
    if trees and not (answerer.spec.architecture == "glt" and answerer.spec.object_size):
        raise InputError("--interpretability is for a GLT with objects")
    if isinstance(answerer, StoryAnswerer):
        return answerer.dialogues(questions, ask_back=ask_back is not False)
    head = list(itertools.islice(questions, 100))
    everything = itertools.chain(head, questions)
    if any(question.expected for question in head) if ask_back is None else ask_back:
        if trees:
            raise InputError("--interpretability needs --noask_back")
        return answerer.dialogues(everything, source)
    return ((q, answer, answer) for q, answer in answerer.answer_rows(everything, source, trees))

"""CAN's metrics for asking back, for stories and scenes alike."""

import collections
import statistics
from typing import Any

from glt_tf.core.answer import Answer
from glt_tf.data.question import ANSWER, ASK, DECLINE, MISSING, Question


class DialogueScorer:
    """A question that does not say what is `expected` should be answered."""

    def __init__(self) -> None:
        self._results: dict[str, list[bool]] = collections.defaultdict(list)
        self._decisions: dict[str, list[bool]] = collections.defaultdict(list)

    def add(self, question: Question, first: Answer, final: Answer) -> None:
        expected = question.expected or ANSWER
        move = _move(first)
        results = {"decision_accuracy": move == expected, f"{expected}_accuracy": move == expected}
        if expected == ANSWER:
            results["needless_questions"] = move == ASK
        if expected == ASK and question.answer:
            results["accuracy_after_reply"] = question.is_right(final.answer)
        if question.clarification:
            asked = first.clarification or ""
            results["question_match"] = asked.lower() == question.clarification.lower()
        is_right = question.answer is None or question.is_right(final.answer)
        results["overall_accuracy"] = move == expected and is_right
        for name, result in results.items():
            self._results[name].append(result)
        if question.kind:
            self._decisions[question.kind].append(move == expected)

    def report(self) -> dict[str, Any]:
        by_type = {kind: statistics.fmean(right) for kind, right in self._decisions.items()}
        means = {name: statistics.fmean(results) for name, results in self._results.items()}
        return means | {"decision_by_type": by_type}


def _move(answer: Answer) -> str | None:
    if answer.declined:
        return DECLINE
    if answer.clarification:
        return ASK
    if answer.missing:
        return MISSING
    return ANSWER if answer.answer else None

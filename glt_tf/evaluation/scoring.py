"""Scores answers by question type and by any templates that the task has, and their confidence."""

import collections
import dataclasses
import re
import statistics
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from glt_tf.core.answer import DECLINED_ANSWER
from glt_tf.core.errors import InputError
from glt_tf.data.question import DECLINE, MISSING, Question, is_same_answer

BASELINE_SUFFIX = "_baseline"  # ends the name of a template that is left out of the mean
BINS = 10  # of confidence
_UNKNOWN_TYPE = "unknown"


@dataclasses.dataclass
class _Tally:
    count: int = 0
    strict: float = 0  # the credit under the stored answer
    second: float = 0  # that under the second reading, where there is one
    outcomes: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)

    def summary(self) -> dict[str, Any]:
        """The whole group is scored under one reading, the better one."""
        summary = {"accuracy": max(self.strict, self.second) / self.count, "count": self.count}
        if self.second != self.strict:
            summary["strict_accuracy"] = self.strict / self.count
        return summary


class Scorer:
    """Collects predictions."""

    def __init__(self) -> None:
        self._templates: dict[str, _Tally] = collections.defaultdict(_Tally)
        self._types: dict[str, _Tally] = collections.defaultdict(_Tally)
        self._baseline_types: dict[str, _Tally] = collections.defaultdict(_Tally)
        self._categories: dict[str, _Tally] = collections.defaultdict(_Tally)
        self._splits: dict[str, set[str]] = collections.defaultdict(set)  # their templates
        self._unlabelled = 0

    def add(self, question: Question, predicted: str | None, declined: bool = False) -> None:
        """Scores one row. A question with no stored answer is left out.

        Args:
            question: The row.
            predicted: What stands for it in a file of answers. None earns nothing.
            declined: Whether the model declined, asked back or found nothing that fits.
        """
        if question.answer is None and not question.problem:
            self._unlabelled += question.expected not in (MISSING, DECLINE)
            return
        credit = question.credit(predicted)
        outcome = _outcome(question, predicted, declined)
        template, other_answer = self.template_of(question)
        types = self._baseline_types if template.endswith(BASELINE_SUFFIX) else self._types
        tallies = [(types[question.kind or _UNKNOWN_TYPE], credit)]
        if types is self._types and (category := self.category_of(question)):
            tallies.append((self._categories[category], credit))
        if template:
            is_same = other_answer == question.answer
            second = credit if is_same else float(is_same_answer(predicted, other_answer))
            if split := self.split_of(question):
                name = template.removesuffix(BASELINE_SUFFIX)
                template = f"{name}_{split}{template.removeprefix(name)}"
                self._splits[split].add(template)
            tallies.append((self._templates[template], second))
        for tally, second in tallies:
            tally.count += 1
            tally.strict += credit
            tally.second += second
            tally.outcomes[outcome] += 1

    def template_of(self, question: Question) -> tuple[str, str | None]:
        """The question's template or "", and its answer under that template's second reading."""
        return "", question.answer

    def split_of(self, question: Question) -> str | None:
        """The part of a benchmark that the question is in, if several are scored together."""
        return None

    def category_of(self, question: Question) -> str | None:
        """The broader group that the question's type is in, if the task has those."""
        return None

    def report(self) -> dict[str, Any]:
        """docs/reference/commands.md describes the fields."""
        types = self._types or self._baseline_types
        count = sum(tally.count for tally in types.values())
        outcomes = sum((tally.outcomes for tally in types.values()), collections.Counter[str]())
        if count == outcomes["unanswered"] and (self._unlabelled or not count):
            raise InputError("no question has an answer to score against; use glt_tf.predict")
        accuracy = strict = sum(tally.strict for tally in types.values()) / count
        scored = [t for name, t in self._templates.items() if not name.endswith(BASELINE_SUFFIX)]
        all_templates = sum(tally.count for tally in scored) == count
        if all_templates:
            accuracy = statistics.fmean(tally.summary()["accuracy"] for tally in scored)
            strict = statistics.fmean(tally.strict / tally.count for tally in scored)
        by_type = {name: tally.summary() for name, tally in sorted(types.items(), key=_natural)}
        by_template = {name: tally.summary() for name, tally in sorted(self._templates.items())}
        return {
            "accuracy": accuracy,
            "strict_accuracy": strict,
            "mean_over": "templates" if all_templates else "questions",
            "count": count,
            **{name: outcomes[name] for name in ("right", "declined", "wrong", "unanswered")},
            "unlabelled": self._unlabelled,
            "by_group": by_template if all_templates else by_type | by_template,
            "by_type": by_type,
            "by_template": by_template,
            "by_category": {name: x.summary() for name, x in sorted(self._categories.items())},
            "by_split": {name: self._mean_of(own) for name, own in self._splits.items()},
        }

    def _mean_of(self, templates: set[str]) -> dict[str, Any]:
        scored = {name for name in templates if not name.endswith(BASELINE_SUFFIX)} or templates
        tallies = [self._templates[name] for name in scored]
        accuracy = statistics.fmean(tally.summary()["accuracy"] for tally in tallies)
        return {"accuracy": accuracy, "count": sum(tally.count for tally in tallies)}


def _outcome(question: Question, predicted: str | None, declined: bool) -> str:
    """To decline is right where the stored answer is that nobody can tell."""
    if declined:
        return "right" if question.is_right(DECLINED_ANSWER) else "declined"
    if predicted is None:
        return "unanswered"
    return "right" if question.is_right(predicted) else "wrong"


def _natural(item: tuple[str, Any]) -> list[int | str]:
    """Sorts qa2 before qa10."""
    parts = re.split(r"(\d+)", item[0])
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def format_accuracy(report: dict[str, Any], extra_lines: Iterable[str] = ()) -> str:
    """The tables, then `extra_lines`. The accuracy stays at the end, where scripts look for it."""
    lines = []
    for title, groups in (
        ("Question type", report["by_type"]),
        ("Category", report["by_category"]),
        ("Template", report["by_template"]),
        ("Mean over templates", report["by_split"]),
    ):
        if set(groups) - {_UNKNOWN_TYPE}:
            lines.append(f"{title:<26}{'Questions':>10}{'Accuracy':>10}")
            for name, group in groups.items():
                line = f"{name:<26}{group['count']:>10,}{group['accuracy']:>10.2%}"
                if group.get("strict_accuracy", 1) < group["accuracy"]:
                    line += f"  second reading; strict {group['strict_accuracy']:.2%}"
                if name.endswith(BASELINE_SUFFIX):
                    line += "  not in the mean"
                lines.append(line)
            lines.append("")
    total = f"Accuracy: {report['accuracy']:.2%} on {report['count']:,} questions"
    if report["mean_over"] == "templates":
        total += f" (mean over templates; strict {report['strict_accuracy']:.2%})"
    shares = (
        f"{name.capitalize()}: {report[name]:,} ({report[name] / report['count']:.2%})"
        for name in ("right", "declined", "wrong")
    )
    lines += [*extra_lines, "  ".join(shares)]
    if report.get("guess") and report["declined"]:
        lines.append("The accuracy counts the guesses behind the declined questions.")
    lines.append(total)
    if report["unanswered"]:
        lines.append(f"Unanswered and counted as wrong: {report['unanswered']:,}")
    if report["unlabelled"]:
        lines.append(f"Left out for having no stored answer: {report['unlabelled']:,}")
    return "\n".join(lines)


def expected_calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float | None:
    """The mean gap between confidence and accuracy, over equally wide bins of confidence."""
    if not len(confidences):
        return None
    bins = np.minimum((np.array(confidences) * BINS).astype(int), BINS - 1)
    gaps = np.bincount(bins, np.array(confidences) - np.array(right))
    return float(np.abs(gaps).sum() / len(bins))

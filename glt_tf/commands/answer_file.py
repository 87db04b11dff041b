"""The output of batch answering: one line for each question, as plain text or JSON Lines."""

import json
from pathlib import Path

from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.data.question import Question

_FIELDS = ("answer", "confidence", "unknown_words", "error", "declined", "warnings")


def format_line(path: Path, question: Question, answer: Answer) -> str:
    if not _holds_records(path):
        return answer.answer or ""
    record: dict[str, object] = {"question": question.text, "image_index": question.image_index}
    record |= {name: getattr(answer, name) for name in _FIELDS}
    return json.dumps(
        record | ({"corrections": dict(answer.corrections)} if answer.corrections else {})
    )


def parse_line(path: Path, question: Question, line: str) -> Answer | None:
    """The answer that `format_line` wrote for this question, if it has one."""
    if not _holds_records(path):
        return Answer(line.strip()) if line.strip() else None
    try:
        record = json.loads(line)
        same = (record["question"], record["image_index"]) == (question.text, question.image_index)
        answer = Answer(
            record["answer"],
            record["confidence"],
            None,
            tuple(record["unknown_words"]),
            corrections=tuple(record.get("corrections", {}).items()),
            declined=record.get("declined"),
            warnings=tuple(record.get("warnings", ())),
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        same = False
    if not same:
        raise InputError(f"{path}: its line for {question.place} is not about that question")
    return answer if answer.answer is not None else None


def _holds_records(path: Path) -> bool:
    return path.suffix.lower() == ".jsonl"

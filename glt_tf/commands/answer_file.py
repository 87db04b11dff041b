"""The output of batch answering: a line for each question, as text, JSON Lines, CSV or TSV."""

import contextlib
import csv
import json
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TextIO

from glt_tf.core.answer import DECLINED_ANSWER, Answer, as_written
from glt_tf.core.errors import InputError
from glt_tf.core.files import atomic_text, reading_own_output
from glt_tf.core.reading import format_of, lines_of, open_text
from glt_tf.data.formats.delimited import format_row
from glt_tf.data.formats.json_text import JSON_LINES
from glt_tf.data.question import Question

_FIELDS = ("answer", "confidence", "unknown_words", "error", "declined", "warnings")
_COLUMNS = ("question", "image_index", "image_filename", *_FIELDS, "corrections", "question_id")
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_BETWEEN = " | "  # the items of a list in one cell


@contextlib.contextmanager
def writing_answers(path: Path) -> Iterator[TextIO]:
    """A table begins with its header, and with the mark that tells Excel of UTF-8."""
    if format_of(path) in (".xls", ".xlsx", ".ods"):
        raise InputError(f"{path}: cannot be written as a workbook; end the name in .csv")
    with atomic_text(path) as file:
        if separator := _SEPARATORS.get(format_of(path)):
            print("\ufeff" + format_row(_COLUMNS, separator), file=file)
        yield file


def answer_lines(path: Path) -> Generator[str, None, None]:
    """Those that `format_line` wrote."""
    with reading_own_output():
        text = open_text(path)
    with text:
        if format_of(path) in _SEPARATORS:
            text.readline()
        yield from lines_of(text, path)


def format_line(path: Path, question: Question, answer: Answer, guess: bool = False) -> str:
    """A declined question is written as "unknown", unless its `guess` is wanted."""
    kind, answer = format_of(path), as_written(answer, guess)
    if kind in _SEPARATORS:
        corrections = tuple(f"{typed} as {meant}" for typed, meant in answer.corrections)
        values = (*(getattr(answer, name) for name in _FIELDS), corrections)
        cells = [_BETWEEN.join(x) if isinstance(x, tuple) else x for x in values]
        return format_row([*_asked(question), *cells, question.question_id], _SEPARATORS[kind])
    if kind not in JSON_LINES:
        return " ".join((answer.answer or "").splitlines())
    record = {
        "question_id": question.question_id,
        "question": question.text,
        "image_index": question.image_index,
        "image_filename": question.image_filename or None,
        **{name: getattr(answer, name) for name in _FIELDS},
        "corrections": dict(answer.corrections) or None,
    }
    return json.dumps({key: x for key, x in record.items() if x is not None or key in _FIELDS})


def parse_line(path: Path, question: Question, line: str, guess: bool = False) -> Answer | None:
    """The answer that `format_line` wrote for this question, if it has one.

    An "unknown" is none where a `guess` is wanted.
    """
    kind = format_of(path)
    try:
        if kind in JSON_LINES:
            answer = _from_json(question, line)
        elif kind in _SEPARATORS:
            answer = _from_row(question, line, _SEPARATORS[kind])
        else:
            answer = Answer(line.strip() or None)
    except (AttributeError, KeyError, TypeError, ValueError, csv.Error):
        answer = None
    if answer is None:
        raise InputError(f"{path}: its line for {question.place} is not about that question")
    return None if answer.answer is None or (guess and answer.answer == DECLINED_ANSWER) else answer


def _asked(question: Question) -> list[object]:
    text = question.text.encode(errors="replace").decode()
    return [text, question.image_index, question.image_filename]


def _from_json(question: Question, line: str) -> Answer | None:
    record = json.loads(line)
    if (record["question"], record["image_index"]) != (question.text, question.image_index):
        return None
    return Answer(
        record["answer"],
        record["confidence"],
        unknown_words=tuple(record["unknown_words"]),
        corrections=tuple(record.get("corrections", {}).items()),
        declined=record.get("declined"),
        warnings=tuple(record.get("warnings", ())),
    )


def _from_row(question: Question, line: str, separator: str) -> Answer | None:
    if not line.startswith(format_row([*_asked(question), ""], separator)):
        return None
    cells = dict(zip(_COLUMNS, next(csv.reader([line], delimiter=separator)), strict=False))
    lists = {name: tuple(filter(None, cell.split(_BETWEEN))) for name, cell in cells.items()}
    return Answer(
        cells["answer"] or None,
        float(cells["confidence"]) if cells["confidence"] else None,
        unknown_words=lists["unknown_words"],
        corrections=tuple(dict(pair.split(" as ") for pair in lists["corrections"]).items()),
        declined=cells["declined"] or None,
        warnings=lists["warnings"],
    )

"""Reads a `Question` from a record's fields. Each task's reader builds on this one."""

import ast
import collections
import contextlib
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from glt_tf.core.errors import InputError
from glt_tf.core.files import note_inputs, reading_own_output
from glt_tf.data.formats.format import Record
from glt_tf.data.formats.records import record_files, require_decoded
from glt_tf.data.identity import read_identity
from glt_tf.data.question import ANSWER, MOVES, Question, normalize_answer
from glt_tf.data.question_records import Fields, file_records, holds_questions

Row = TypeVar("Row", bound=Question)

_IDS = ("question_id", "questionid", "qa_id", "qid", "id", "question_index")
_KINDS = ("type", "kind", "closure_group", "last_function")
_PUBLISHED_KINDS = ("answer_type", "question_type", "category")  # VQA's and LLaVA's
_PLACEHOLDER = re.compile(r"<\w+>")  # such as "<declined>", where no answer is expected
_PANEL, _SMALLEST_PANEL = 10, 4  # people. Fewer cannot earn an answer VQA's full credit.
_MAX_LISTED = 10_000  # characters of a list in one cell
_log = logging.getLogger(__name__)


def read_questions(path: Path) -> Iterator[Question]:
    """Every row of a file, or of a folder's question files in the order of their names."""
    for file in question_files(path):
        yield from map(read_question, file_records(file))


def question_files(path: Path, preferred: Callable[[Path], object] | None = None) -> list[Path]:
    """The files that a path stands for. If some in a folder are `preferred`, they stand alone."""
    found = record_files(path / "questions" if (path / "questions").is_dir() else path)
    if len(found) == 1 and not path.is_dir():
        return found
    files = [x for x in found if preferred and preferred(x)]
    with reading_own_output():  # An earlier report or file of answers may lie among them.
        files = files or list(filter(holds_questions, found))
    note_inputs(*files)
    if not files:
        raise InputError(f"{path}: the folder holds no question files")
    for other in (file for file in found if file not in files):
        _log.warning("%s: skipped, as it is not one of the folder's question files", other)
    return files


def read_question(record: Record) -> Question:
    """A question about a scene or a picture."""
    return read_as(Question, record, read_identity)


def read_as(
    row_type: type[Row], record: Record, read_about: Callable[[Fields], Fields], **known: Any
) -> Row:
    """A bad row keeps what could be read, so that it still has its id and counts in its group.

    Args:
        row_type: `Question` or a subclass.
        record: From `question_records`.
        read_about: Gives the row's fields that say what it is about, or raises `InputError`.
        **known: Fields of the row that the task has read in its own way.
    """
    fields = record.fields
    read = {
        "place": record.place,
        "question_id": _question_id(fields),
        "kind": kind_of(fields),
        "feedback": text_in(fields, "feedback"),
        "expected": _expected(fields),
        **_stored_answers(fields),
    } | known
    try:
        text = fields.get("question")
        if record.problem or not isinstance(text, str):
            raise InputError(record.problem or 'no "question" text')
        require_decoded(text, "the question")
        read["text"] = text
        return row_type(**read | read_about(fields))
    except InputError as error:
        return row_type(**read, problem=str(error))


def text_in(fields: Mapping[str, Any], *names: str) -> str | None:
    """The first of these fields that holds some text."""
    return next((x for x in map(fields.get, names) if x and isinstance(x, str)), None)


def kind_of(fields: Fields) -> str | None:
    gqa_types = fields["types"] if isinstance(fields.get("types"), dict) else {}
    named = text_in(fields, *_KINDS, *_PUBLISHED_KINDS)
    return named or text_in(gqa_types, "structural", "detailed")


def _expected(fields: Fields) -> str | None:
    move = (text_in(fields, "expected") or "").strip().lower()
    return move if move in MOVES else None


def _question_id(fields: Fields) -> str | int | None:
    given = next((fields[name] for name in _IDS if name in fields), None)
    if isinstance(given, float) and given.is_integer():  # pandas does so to a column with a gap
        return int(given)
    return given if given is None or isinstance(given, str | int) else str(given)


def _stored_answers(fields: Fields) -> Fields:
    """The row's `answer`, `accept`, `votes` and `items`.

    A list under `answer` is one answer's parts, unless it repeats itself as people's answers do.
    """
    stored = _as_list(fields.get("answer", fields.get("multiple_choice_answer")))
    several = _spellings(fields.get("answers", fields.get("direct_answers")))
    listed = [text for text in map(_answer_text, stored) if text]
    if len(listed) > 2 and len(set(listed)) < len(listed):
        several, listed = tuple(listed), []
    repeats = len(set(several)) < len(several)
    votes = several if len(several) >= (_SMALLEST_PANEL if repeats else _PANEL) else ()
    accept = _spellings(fields.get("accept")) + (() if votes else several)
    items = tuple(filter(None, map(_spellings, _as_list(fields.get("items"), "|"))))
    answer = ", ".join(sorted(set(listed or (item[0] for item in items))))
    if not answer and (votes or accept):
        answer = collections.Counter(several or accept).most_common(1)[0][0]
    if not answer or (_PLACEHOLDER.fullmatch(answer) and _expected(fields) not in (None, ANSWER)):
        return {}
    return {"answer": answer, "accept": accept, "votes": votes, "items": items}


def _spellings(given: object) -> tuple[str, ...]:
    return tuple(filter(None, map(_answer_text, _as_list(given, "|"))))


def _answer_text(given: object) -> str | None:
    if isinstance(given, dict):
        given = given.get("answer", given.get("text"))
    return normalize_answer(given.strip().removesuffix(".") if isinstance(given, str) else given)


def _as_list(given: object, separator: str | None = None) -> list[Any]:
    """A table's cell holds a list as JSON, as pandas writes one, or with a `separator`."""
    if isinstance(given, dict) and isinstance(given.get("text"), list):  # as in SQuAD's tables
        given = given["text"]
    if isinstance(given, str) and given.startswith("[") and len(given) <= _MAX_LISTED:
        with contextlib.suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return list(ast.literal_eval(given))
    if isinstance(given, str) and separator:
        return given.split(separator)
    return given if isinstance(given, list) else [given]

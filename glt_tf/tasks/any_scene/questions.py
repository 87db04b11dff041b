"""Reads files of questions about labelled scenes."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.data.formats.format import Record
from glt_tf.data.formats.records import holds_questions, question_text, read_records, record_files
from glt_tf.data.identity import read_identity
from glt_tf.data.question import MOVES, Question, normalize_answer


def question_files(path: Path) -> list[Path]:
    """A folder, such as CLOSURE's, stands for its files of questions."""
    files = record_files(path)
    return list(filter(holds_questions, files)) or [path] if len(files) != 1 else files


def read_questions(path: Path, with_programs: bool = False) -> Iterator[Question]:
    """Ours and CLEVR's, GQA's, which are keyed by id, and Visual Genome's, grouped by image."""
    files = (read_records(file, "question", marker="question") for file in question_files(path))
    for record in itertools.chain.from_iterable(files):
        grouped = record.fields.get("qas")
        for number, fields in enumerate(grouped, 1) if isinstance(grouped, list) else ():
            yield _as_question(
                Record(f"{record.place}.{number}", fields if isinstance(fields, dict) else {})
            )
        if not isinstance(grouped, list):
            yield _as_question(record)


def _as_question(record: Record) -> Question:
    fields = record.fields
    read: dict[str, Any] = {"place": record.place}
    try:
        if record.problem:
            raise InputError(record.problem)
        read |= {"answer": _answer(fields.get("answer")), "kind": _kind(fields)}
        read["text"] = question_text(record)
        read["feedback"] = fields["feedback"] if isinstance(fields.get("feedback"), str) else None
        read["expected"] = fields["expected"] if fields.get("expected") in MOVES else None
        return Question(**read, **read_identity(fields))
    except InputError as error:
        return Question(**read, problem=str(error))


def _answer(given: Any) -> str | None:
    if isinstance(given, list):
        return ", ".join(sorted(set(filter(None, map(normalize_answer, given))))) or None
    return normalize_answer(given.removesuffix(".") if isinstance(given, str) else given)


def _kind(fields: Mapping[str, Any]) -> str | None:
    types = fields.get("types")
    types = types if isinstance(types, dict) else {}
    named = [fields.get(x) for x in ("type", "closure_group", "last_function")]
    return next(
        (
            x
            for x in (*named, types.get("structural"), types.get("detailed"))
            if x and isinstance(x, str)
        ),
        None,
    )

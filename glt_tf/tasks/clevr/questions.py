"""Reads question files: CLEVR, CLEVR-CoGenT, CLEVR-Humans, CLOSURE and users' own."""

import contextlib
import dataclasses
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.data.formats.format import Record
from glt_tf.data.formats.records import holds_questions, question_text, read_records, record_files
from glt_tf.data.identity import read_identity
from glt_tf.data.question import MOVES, Question, normalize_answer
from glt_tf.evaluation.scoring import BASELINE_SUFFIX
from glt_tf.tasks.clevr.programs import Step, parse_program

CLOSURE_TEMPLATES = (
    "and_mat_spa",
    "compare_mat",
    "compare_mat_spa",
    "embed_mat_spa",
    "embed_spa_mat",
    "or_mat",
    "or_mat_spa",
)
AMBIGUOUS_TEMPLATE = "embed_mat_spa"  # see `programs.second_reading`

_TEMPLATE_FILE = re.compile(f"({'|'.join(CLOSURE_TEMPLATES)})(_val|_test|_baseline)*")
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class ClevrQuestion(Question):
    """Its `kind` is the program's last function."""

    alternative_answer: str | None = None  # under the second reading of embed_mat_spa
    program: tuple[Step, ...] = ()  # for scoring only
    template: str | None = None  # CLOSURE's; a baseline's ends in BASELINE_SUFFIX
    split: str | None = None  # "val" or "test", if a folder of templates has both


def read_questions(path: Path, with_programs: bool = False) -> Iterator[ClevrQuestion]:
    """Yields every row of a file, or of a folder's question files in the order of their names."""
    files, others = list_question_files(path)
    if not files:
        raise InputError(f"{path}: the folder holds no question files")
    for other in others:
        what = "one of CLOSURE's templates" if _template_of(files[0]) else "a question file"
        _log.warning("%s: skipped, as it is not %s", other, what)
    has_splits = len(set(filter(None, map(_split_of, files)))) > 1
    for file in files:
        yield from _read_file(file, with_programs, _split_of(file) if has_splits else None)


def list_question_files(path: Path) -> tuple[list[Path], list[Path]]:
    """The question files that `path` stands for, and the other files beside them.

    CLOSURE's templates stand alone, though its few-shot training set lies beside them.
    """
    found = record_files(path / "questions" if (path / "questions").is_dir() else path)
    if len(found) == 1 and not path.is_dir():
        return found, []
    files = [file for file in found if _template_of(file)] or list(filter(holds_questions, found))
    return files, [file for file in found if file not in files]


def _stem(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).stem


def _template_of(path: Path) -> str | None:
    named = _TEMPLATE_FILE.fullmatch(_stem(path))
    return named[1] if named else None


def _split_of(path: Path) -> str | None:
    named = re.search("_(val|test)", _stem(path)) if _template_of(path) else None
    return named[1] if named else None


def _read_file(path: Path, with_programs: bool, split: str | None) -> Iterator[ClevrQuestion]:
    named = _template_of(path)
    suffix = BASELINE_SUFFIX if BASELINE_SUFFIX in _stem(path) else ""
    for record in read_records(path, "question", marker="question"):
        template = _text(record.fields.get("closure_group")) or named
        template = template.removesuffix(suffix) + suffix if template else None
        yield _as_question(record, with_programs, template=template, split=split)


def _as_question(record: Record, with_programs: bool, **group: str | None) -> ClevrQuestion:
    """Keeps what could be read before a problem, so that a bad row still counts in its group."""
    fields = record.fields
    read: dict[str, Any] = {"place": record.place, **group}
    try:
        if record.problem:
            raise InputError(record.problem)
        read["answer"] = normalize_answer(fields.get("answer"))
        read["alternative_answer"] = normalize_answer(fields.get("alternative_answer"))
        program: tuple[Step, ...] = ()
        # The model needs no program, so one in another notation counts as absent.
        with contextlib.suppress(InputError):
            program = parse_program(fields.get("program")) if with_programs else ()
        read["program"] = program
        read["kind"] = program[-1].function if program else _text(fields.get("last_function"))
        read["text"] = question_text(record)
        read["feedback"] = _text(fields.get("feedback"))
        if fields.get("expected") in MOVES:
            read["expected"] = fields["expected"]
        return ClevrQuestion(**read, **read_identity(fields))
    except InputError as error:
        return ClevrQuestion(**read, problem=str(error))


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None

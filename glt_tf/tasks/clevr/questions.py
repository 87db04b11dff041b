"""Reads question files: CLEVR, CLEVR-CoGenT, CLEVR-Humans, CLOSURE and JSON Lines."""

import contextlib
import dataclasses
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.data.question import ANSWER, ASK, MISSING, Question, normalize_answer
from glt_tf.data.records import (
    Record,
    holds_questions,
    read_image_index,
    read_records,
    require_decoded,
)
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


def read_questions(path: Path, with_programs: bool = False) -> Iterator[ClevrQuestion]:
    """Yields every row of a file, or of a folder's question files in the order of their names."""
    files, others = list_question_files(path)
    if not files:
        raise InputError(f"{path}: the folder holds no question files")
    for other in others:
        _log.warning("%s: skipped, as it is not a question file", other)
    for file in files:
        yield from _read_file(file, with_programs)


def list_question_files(path: Path) -> tuple[list[Path], list[Path]]:
    """The question files that `path` stands for, and the other JSON files beside them."""
    if not path.is_dir():
        return [path], []
    folder = path / "questions" if (path / "questions").is_dir() else path
    found = [file for file in sorted(folder.glob("[!.]*")) if file.suffix in (".json", ".jsonl")]
    files = [f for f in found if _TEMPLATE_FILE.fullmatch(f.stem.lower()) or holds_questions(f)]
    return files, [file for file in found if file not in files]


def _read_file(path: Path, with_programs: bool) -> Iterator[ClevrQuestion]:
    named = _TEMPLATE_FILE.fullmatch(path.stem.lower())
    suffix = BASELINE_SUFFIX if BASELINE_SUFFIX in path.stem.lower() else ""
    for record in read_records(path, "question", marker="question"):
        template = _text(record.fields.get("closure_group")) or (named and named[1])
        template = template.removesuffix(suffix) + suffix if template else None
        yield _as_question(record, template, with_programs)


def _as_question(record: Record, template: str | None, with_programs: bool) -> ClevrQuestion:
    """Keeps what could be read before a problem, so that a bad row still counts in its group."""
    fields = record.fields
    read: dict[str, Any] = {"place": record.place, "template": template}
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
        if not isinstance(fields.get("question"), str):
            raise InputError('no "question" text')
        read["text"] = fields["question"]
        require_decoded(read["text"], "the question")
        read["feedback"] = _text(fields.get("feedback"))
        if fields.get("expected") in (ANSWER, ASK, MISSING):
            read["expected"] = fields["expected"]
        read["image_index"] = read_image_index(fields)
        return ClevrQuestion(**read, image_filename=_text(fields.get("image_filename")))
    except InputError as error:
        return ClevrQuestion(**read, problem=str(error))


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None

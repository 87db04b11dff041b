"""Reads question files: CLEVR, CLEVR-CoGenT, CLEVR-Humans, CLOSURE and users' own."""

import contextlib
import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.data.formats.format import Record
from glt_tf.data.identity import read_identity
from glt_tf.data.question import Question, normalize_answer
from glt_tf.data.question_reader import kind_of, question_files, read_as, text_in
from glt_tf.data.question_records import file_records, row_records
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


@dataclasses.dataclass(frozen=True)
class ClevrQuestion(Question):
    """Its `kind` is the program's last function."""

    alternative_answer: str | None = None  # under the second reading of embed_mat_spa
    program: tuple[Step, ...] = ()  # for scoring only
    template: str | None = None  # CLOSURE's; a baseline's ends in BASELINE_SUFFIX
    split: str | None = None  # "val" or "test", if a folder of templates has both


def read_questions(path: Path, with_programs: bool = False) -> Iterator[ClevrQuestion]:
    """In a folder CLOSURE's templates stand alone, though its few-shot set lies beside them."""
    files = question_files(path, preferred=_template_of)
    has_splits = len(set(filter(None, map(_split_of, files)))) > 1
    for file in files:
        named, split = _template_of(file), _split_of(file) if has_splits else None
        suffix = BASELINE_SUFFIX if BASELINE_SUFFIX in _stem(file) else ""
        for record in file_records(file):
            template = text_in(record.fields, "closure_group") or named
            template = template.removesuffix(suffix) + suffix if template else None
            yield _as_question(record, with_programs, template, split)


def read_rows(rows: Iterable[Mapping[str, Any]]) -> Iterator[ClevrQuestion]:
    for record in row_records(rows):
        yield _as_question(record, True, text_in(record.fields, "closure_group"), None)


def _stem(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).stem


def _template_of(path: Path) -> str | None:
    named = _TEMPLATE_FILE.fullmatch(_stem(path))
    return named[1] if named else None


def _split_of(path: Path) -> str | None:
    named = re.search("_(val|test)", _stem(path)) if _template_of(path) else None
    return named[1] if named else None


def _as_question(
    record: Record, with_programs: bool, template: str | None, split: str | None
) -> ClevrQuestion:
    fields = record.fields
    program: tuple[Step, ...] = ()
    # The model needs no program, so one in another notation counts as absent.
    with contextlib.suppress(InputError):
        program = parse_program(fields.get("program")) if with_programs else ()
    kind = program[-1].function if program else text_in(fields, "last_function")
    return read_as(
        ClevrQuestion,
        record,
        read_identity,
        kind=kind or (None if template else kind_of(fields)),
        alternative_answer=normalize_answer(fields.get("alternative_answer")),
        program=program,
        template=template,
        split=split,
    )

"""Turns each layout of questions, in a file or in memory, into one record for each question.

The layouts are flat records, groups by picture as in Visual Genome, VQA's questions beside their
annotations, and LLaVA's prompts and conversations.
"""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.core.reading import files_in
from glt_tf.data.formats.format import NoRecordsError, Record, as_record
from glt_tf.data.formats.records import read_records, record_files
from glt_tf.data.formats.table import TITLE_LINES, plain_name
from glt_tf.data.identity import as_id, names_its_scene

Fields = dict[str, Any]

_GROUPS = ("qas", "qa_pairs", "questions")
_CONVERSATIONS = ("conversations", "messages")
_MARKERS = ("question", "qas", *_CONVERSATIONS, "text")  # A file's records have one of them.
_ASKERS, _ANSWERERS = ("human", "user"), ("gpt", "assistant")
_PICTURE_TOKEN = re.compile(r"</?image[ _]?\d*>", re.IGNORECASE)
_SENTENCE_BREAK = re.compile(r"(?<=[?.])\s+|\s*\n\s*")
_INSTRUCTION = re.compile(r"\b(answer|respond|reply)\b", re.IGNORECASE)


def file_records(path: Path) -> Iterator[Record]:
    """A record for each question in one file. Its keys are in lower case, with "_" for spaces."""
    annotations = functools.cache(lambda: _annotations_beside(path))
    for record in _flattened(_stored_records(path)):
        fields = record.fields
        if "question_id" in fields and fields.keys().isdisjoint(("answer", "answers")):
            record = record._replace(fields=annotations().get(_annotation_key(fields), {}) | fields)
        yield record


def row_records(rows: Iterable[Mapping[str, Any]]) -> Iterator[Record]:
    """As `file_records`, for dicts in memory."""
    return _flattened(as_record(f"row {number}", row) for number, row in enumerate(rows, 1))


def first_fields(path: Path) -> Fields:
    """Of the file's first sound record, if one comes early."""
    try:
        head = itertools.islice(_flattened(_stored_records(path)), TITLE_LINES)
        return next((record.fields for record in head if not record.problem), {})
    except NoRecordsError:
        return {}


def holds_questions(path: Path) -> bool:
    """False for scenes, annotations, reports and `predict`'s output."""
    fields = {} if _is_annotations(path) else first_fields(path)
    return "question" in fields and "confidence" not in fields


def _stored_records(path: Path) -> Iterator[Record]:
    errors = []
    for marker in _MARKERS:
        try:
            yield from read_records(path, "question", marker)
            return
        except NoRecordsError as error:
            errors.append(error)
    raise errors[0]


def _flattened(records: Iterable[Record]) -> Iterator[Record]:
    for place, given, problem in records:
        fields = _plain_fields(given)
        lists = (key for key in (*_GROUPS, *_CONVERSATIONS) if isinstance(fields.get(key), list))
        key = None if "question" in fields else next(lists, None)
        if key in _GROUPS:
            yield from _members(place, fields.pop(key), fields)
        elif key:
            yield from _turns(place, fields.pop(key), fields)
        elif "question" not in fields and isinstance(fields.get("text"), str):
            asked = {"answer": fields["label"]} if "label" in fields else {}  # as in POPE
            yield Record(place, asked | fields | {"question": _question_in(fields["text"])})
        elif _PICTURE_TOKEN.search(text := str(fields.get("question"))):
            yield Record(place, fields | {"question": _question_in(text)})
        else:
            yield Record(place, fields, problem)


def _plain_fields(given: Mapping[Any, Any]) -> Fields:
    """Without the empty ones, which pandas fills with NaN, and without NumPy's types."""
    fields = {}
    for key, value in given.items():
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if not _is_empty(value):
            fields[_plain_key(key)] = list(value) if isinstance(value, tuple) else value
    return fields


def _is_empty(value: object) -> bool:
    if isinstance(value, str | int | list | dict):
        return False
    return value is None or str(value) in ("nan", "<NA>", "NaT")


@functools.lru_cache(1024)
def _plain_key(key: object) -> str:
    """questionId and "Question ID" are question_id."""
    return plain_name(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(key)))


def _members(place: str, members: list[Any], group: Fields) -> Iterator[Record]:
    """A group's fields hold for each of its questions. Its `id` is its picture's."""
    group_id = group.pop("id", None)
    if group_id is not None and not names_its_scene(group):
        group["image_id"] = group_id
    records = (as_record(f"{place}.{number}", x) for number, x in enumerate(members, 1))
    for record in _flattened(records):
        yield record._replace(fields=group | record.fields)


def _turns(place: str, turns: list[Any], shared: Fields) -> Iterator[Record]:
    """Each of the user's turns is a question, and the turn after it is its answer."""
    said = [_turn(turn) if isinstance(turn, dict) else ("", "") for turn in turns]
    asked = [pair for pair in itertools.pairwise([*said, ("", "")]) if pair[0][0] in _ASKERS]
    if not asked:
        yield Record(place, shared, 'the conversation has no turn from "human" or "user"')
    for number, ((_, prompt), (speaker, reply)) in enumerate(asked, 1):
        answer = {"answer": reply} if speaker in _ANSWERERS else {}
        yield Record(f"{place}.{number}", shared | {"question": _question_in(prompt)} | answer)


def _turn(turn: Fields) -> tuple[str, str]:
    """Who speaks, and the text. A chat message may hold its text in parts."""
    content = turn.get("value", turn.get("content"))
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    speaker = str(turn.get("from", turn.get("role"))).lower()
    return speaker, "\n".join(str(text) for text in texts if text is not None)


def _question_in(prompt: str) -> str:
    """Without the picture's token, and the sentences that say in what form to answer."""
    sentences = _SENTENCE_BREAK.split(" \n".join(_PICTURE_TOKEN.split(prompt)).strip())
    kept = [x for x in sentences if x.endswith("?") or not _INSTRUCTION.search(x)]
    return " ".join(kept or sentences)


def _is_annotations(path: Path) -> bool:
    words = _words_in(path)
    return "annotations" in words and "questions" not in words


def _words_in(path: Path) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", path.name.lower())) - {"gz", "zip", "json", "jsonl"}


def _annotations_beside(path: Path) -> dict[tuple[str, str], Fields]:
    """From VQA's other file, which has "annotations" and no word of its own in its name."""
    archive = next((x for x in path.parents if x.is_file()), None)
    beside = files_in(archive) + files_in(archive.parent) if archive else files_in(path.parent)
    words = _words_in(path) | _words_in(archive or path) | {"annotations"}
    named = (x for x in beside if _is_annotations(x) and _words_in(x) <= words)
    found = {}
    for file in itertools.chain.from_iterable(map(record_files, named)):
        with contextlib.suppress(NoRecordsError):
            records = read_records(file, "annotation", marker="question_id")
            for record in itertools.takewhile(lambda x: "bbox" not in x.fields, records):
                if record.problem:
                    raise InputError(f"{record.place}: {record.problem}")
                found[_annotation_key(record.fields)] = _compact(record.fields)
    return found


def _annotation_key(fields: Fields) -> tuple[str, str]:
    return as_id(fields.get("question_id")), as_id(fields.get("image_id"))


def _compact(annotation: Fields) -> Fields:
    """VQA has millions of answers, and each comes in a dict with two more fields."""
    if isinstance(answers := annotation.get("answers"), list):
        annotation["answers"] = [x.get("answer") if isinstance(x, dict) else x for x in answers]
    return annotation

"""Reads bAbI's text format from a file, a folder or the official archive.

Each line is numbered, and 1 begins a story. A question is followed, after tabs, by its answer and
its supporting lines. ibAbI adds two more columns: the question to ask back, and the user's reply.
"""

import dataclasses
import functools
import io
import logging
import re
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import TextIO

from glt_tf.core.errors import InputError
from glt_tf.core.files import note_inputs
from glt_tf.core.reading import (
    MAX_RATIO,
    MEGABYTE,
    files_in,
    lines_of,
    only_file,
    open_text,
)
from glt_tf.data.formats.format import Record, has_known_suffix
from glt_tf.data.formats.records import require_decoded
from glt_tf.data.question import ANSWER, ASK
from glt_tf.data.question_reader import read_as, text_in
from glt_tf.data.question_records import Fields, file_records, first_fields
from glt_tf.tasks.stories.text import (
    MAX_STORY_SENTENCES,
    StoryQuestion,
    check_story,
    sentences_of,
    split_story,
)

_LINE = re.compile(r"(\d{1,9})[.):]?\s+(.*)", re.DOTALL)
_TASK_FILE = re.compile(r"(i?qa)(\d+)_.*?(train|valid|test)\.txt")
_STORY_FIELDS = ("story", "passage", "context")
_MAX_ARCHIVE = 1024 * MEGABYTE  # unpacked. bAbI's is about a fifth of that.
_SETS = ("en-10k", "en-valid-10k", "en", "en-valid")  # in order of preference
_log = logging.getLogger(__name__)

_Opener = Callable[[], TextIO]


def holds_stories(path: Path) -> bool:
    """Whether a path looks like bAbI data, or like records with a story each."""
    if path.is_dir() or len(files_in(path)) > 1:
        return bool(story_files(path))
    if not path.is_file() or _is_archive(path):
        return path.is_file()
    if has_known_suffix(only_file(path)):
        return not first_fields(path).keys().isdisjoint(_STORY_FIELDS)
    with open_text(path) as text:
        return bool(re.search(r"(?m)^\s*\d+[.):]?\s+[^\W\d]{2}", text.read(200)))


def read_stories(
    path: Path, part: str = "test", tasks: Sequence[int] = ()
) -> Iterator[StoryQuestion]:
    """Every question of a file, or of the `part` files of a folder or archive, task by task."""
    if path.is_dir() or len(files_in(path)) > 1:
        files = story_files(path)
        note_inputs(*files)
        chosen = _choose(path, {f: functools.partial(open_text, f) for f in files}, part, tasks)
    elif _is_archive(path):
        chosen = _choose(path, _archive_files(path), part, tasks)
    elif has_known_suffix(only_file(path)):
        rows = map(read_story_question, file_records(path))
        yield from (row for row in rows if not tasks or row.kind in [f"qa{n}" for n in tasks])
        return
    else:
        chosen = {path: lambda: open_text(path)}
    for name, opener in chosen.items():
        named = _TASK_FILE.fullmatch(name.name)
        with opener() as text:
            lines = lines_of(text, Path(name))
            questions = parse_stories(lines, str(name), named and f"{named[1]}{named[2]}")
            first = next(questions, None)
            if first is None:
                raise InputError(f"{name}: holds no questions; expected bAbI's numbered lines")
            yield first
            yield from questions


def read_story_question(record: Record) -> StoryQuestion:
    """Its answer keeps its case and its order, as training has the model write it."""
    fields, task = record.fields, str(record.fields.get("task") or "").removesuffix(".0")
    row = read_as(StoryQuestion, record, _read_story)
    answer = fields.get("answer")
    if isinstance(answer, list) and not (row.votes or row.accept):
        answer = ",".join(map(str, answer))
    clarification = text_in(fields, "clarification")
    return dataclasses.replace(
        row,
        kind=f"qa{task}" if task.isdecimal() else task or row.kind,
        answer=answer.strip() if row.answer and isinstance(answer, str) else row.answer,
        clarification=clarification,
        expected=row.expected or (ASK if clarification else None),
    )


def _read_story(fields: Fields) -> Fields:
    story = next((fields[x] for x in _STORY_FIELDS if x in fields), None)
    if isinstance(story, list) and all(isinstance(line, str) for line in story):
        story = "\n".join(story)
    if not isinstance(story, str):
        raise InputError('no "story", "passage" or "context" text')
    require_decoded(story, "the story")
    return {"story": split_story(story)}


def parse_stories(lines: Iterable[str], name: str, task: str | None) -> Iterator[StoryQuestion]:
    story: list[str] = []
    previous = 0
    for count, line in enumerate(lines, 1):
        if not line.strip():
            continue
        numbered = _LINE.fullmatch(line.strip())
        number, rest = (int(numbered[1]), numbered[2]) if numbered else (previous + 1, line.strip())
        if number <= previous:
            story = []
        previous = number
        text, *columns = (column.strip() for column in rest.split("\t"))
        if "?" not in text and not any(columns):
            story += sentences_of(text) if len(story) <= MAX_STORY_SENTENCES else []
            continue
        text, mark, after = text.partition("?")
        if after.strip():  # An editor turned the tabs into spaces.
            columns = [after.rstrip(" 0123456789").strip() or after.split()[0]]
        answer, _, asks, reply = (column or None for column in [*columns, "", "", "", ""][:4])
        place = f"{name}, line {count}"
        row = functools.partial(StoryQuestion, place, text + mark, answer=answer, kind=task)
        move = ASK if asks else ANSWER if task and task.startswith("i") else None
        try:
            yield row(story=check_story(story), clarification=asks, feedback=reply, expected=move)
        except InputError as error:
            yield row(problem=str(error))


def _choose(
    path: Path, files: dict[PurePath, _Opener], part: str, tasks: Sequence[int]
) -> dict[PurePath, _Opener]:
    """Each task's files from the largest English set that has them."""
    found: dict[tuple[str, int], dict[int, list[PurePath]]] = {}
    sets = {name.parent.name for name in files}
    for name in sorted(files):
        named = _TASK_FILE.fullmatch(name.name)
        assert named is not None
        folder = name.parent.name
        if named[3] == part and (folder in _SETS or not sets.intersection(_SETS)):
            rank = _SETS.index(folder) if folder in _SETS else 0
            found.setdefault((named[1], int(named[2])), {}).setdefault(rank, []).append(name)
    if absent := set(tasks) - {number for _, number in found}:
        raise InputError(f"{path}: has no {part} file for task {min(absent)}")
    if not found:
        raise InputError(f"{path}: holds no bAbI files named like qa1_..._{part}.txt")
    chosen, best = dict[PurePath, _Opener](), min(map(min, found.values()))
    for (_, number), by_rank in sorted(found.items()):
        if not tasks or number in tasks:
            if (rank := min(by_rank)) != best:
                message = "%s has no %s file for task %d; using %s"
                _log.warning(message, _SETS[best], part, number, _SETS[rank])
            chosen |= {name: files[name] for name in by_rank[rank]}
    return chosen


def story_files(folder: Path) -> list[Path]:
    """The files named as bAbI's, in a zip or up to two folders down."""
    paths = [path for depth in range(3) for path in folder.glob("*/" * depth + "*qa*.txt")]
    paths += files_in(folder) if folder.suffix.lower() == ".zip" else []
    return [path for path in paths if _TASK_FILE.fullmatch(path.name)]


def _is_archive(path: Path) -> bool:
    return path.is_file() and path.name.endswith((".tar.gz", ".tgz", ".tar"))


def _archive_files(path: Path) -> dict[PurePath, _Opener]:
    """Nothing is unpacked to disk."""
    files: dict[PurePath, _Opener] = {}
    limit = MAX_RATIO * path.stat().st_size
    try:
        with tarfile.open(path, "r|*") as archive:
            for member in archive:
                if member.offset_data + member.size > min(_MAX_ARCHIVE, limit):
                    raise InputError(
                        f"{path}: unpacks to over 1,024 MB, or {MAX_RATIO} times its size"
                    )
                name = PurePath(path, member.name.lstrip("/"))
                wanted = _TASK_FILE.fullmatch(name.name) and member.isfile()
                if wanted and (file := archive.extractfile(member)):
                    text = file.read().decode("utf-8-sig", "replace")
                    files[name] = functools.partial(io.StringIO, text)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not a readable archive: {error}") from None
    return files

"""Pairs questions with their objects, so that one faulty row costs no other its answer."""

import dataclasses
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.data.objects import NOTHING, Objects
from glt_tf.data.question import Question
from glt_tf.data.sources import ObjectSource
from glt_tf.data.task import DEFAULT_TASK, TASKS, Task
from glt_tf.data.tokenizer import split_question

SceneLike = Objects | Mapping[str, Any] | str | os.PathLike | None
Row = tuple[str, Objects]


def is_single(question: object) -> bool:
    return isinstance(question, str | bytes) or not isinstance(question, Iterable)


def as_text(question: object) -> str:
    if not isinstance(question, str):
        raise InputError(f"a question must be text, not {type(question).__name__}")
    return question


def as_objects(scene: object, task: Task | None = None) -> Objects:
    if scene is None:
        return NOTHING
    if isinstance(scene, Mapping):
        return (task or TASKS[DEFAULT_TASK]()).read_scene(scene)
    if not isinstance(scene, Objects):
        raise InputError(f"a scene must be a dict or an Objects, not {type(scene).__name__}")
    return scene


def peek(questions: Iterable[Question], count: int) -> tuple[list[Question], Iterator[Question]]:
    """The first `count` rows, and all of them."""
    remaining = iter(questions)
    head = list(itertools.islice(remaining, count))
    return head, itertools.chain(head, remaining)


def cut(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """`size` at a time. `itertools.batched` needs Python 3.12."""
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])


def one_each(given: object, count: int, name: str) -> list[Any]:
    """`given` is one for all `count` questions, or a list of as many."""
    listed = list(given) if isinstance(given, list | tuple) else [given] * count
    if len(listed) != count:
        raise InputError(f"{count} questions, but {len(listed)} {name}")
    return listed


def pair_up(
    questions: Iterable[object], scene: object, convert: Callable[[Any], Objects] = as_objects
) -> list[Row | Answer]:
    """`scene` is one for all questions, or a list of as many. A faulty row becomes its error."""
    questions = list(questions)
    scenes = one_each(scene, len(questions), "scenes")
    rows: list[Row | Answer] = []
    converted: dict[object, Objects] = {}
    for text, each in zip(questions, scenes, strict=True):
        key = each if isinstance(each, str | os.PathLike) else id(each)
        try:
            if key not in converted:
                converted[key] = convert(each)
            rows.append((as_text(text), converted[key]))
        except InputError as error:
            rows.append(Answer(error=str(error)))
    return rows


def join_rows(
    questions: Iterable[Question], source: ObjectSource | None, size: int
) -> Iterator[tuple[list[Question], list[Row | Answer]]]:
    """Reads a file's questions `size` at a time, and finds each one's objects."""
    for chunk in cut(questions, size):
        scenes: dict[tuple[int, str | None], Objects] = {}
        rows: list[Row | Answer] = []
        for question in chunk:
            try:
                if question.problem:
                    raise InputError(question.problem)
                image = question.image_index, question.image_filename
                if image not in scenes:
                    scenes[image] = source.objects(*image) if source else NOTHING
                rows.append((question.text, scenes[image]))
            except InputError as error:
                rows.append(Answer(error=str(error)))
        yield chunk, rows


def with_places(
    questions: Sequence[Question], answers: Sequence[Answer]
) -> Iterator[tuple[Question, Answer]]:
    """Makes each error name its question's place in the file."""
    for question, answer in zip(questions, answers, strict=True):
        if answer.error:
            answer = dataclasses.replace(answer, error=f"{question.place}: {answer.error}")
        yield question, answer


def as_replies(feedback: str | Sequence[str] | None) -> list[str]:
    """One reply, or several in turn. A blank one is none."""
    given = list(feedback) if isinstance(feedback, list | tuple) else [feedback or ""]
    if not all(isinstance(reply, str) for reply in given):
        raise InputError("feedback must be text")
    replies = [str(reply) for reply in given if any(map(str.isalnum, reply))]
    for reply in replies:
        split_question(reply)  # refuses one that is too long
    return replies

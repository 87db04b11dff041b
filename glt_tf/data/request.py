"""A question on its way to a model, whether it came from Python, a command or a server."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

from glt_tf.core.errors import InputError
from glt_tf.data.identity import Key
from glt_tf.data.sources import ObjectSource
from glt_tf.data.tokenizer import split_question


class Story(tuple[str, ...]):
    """A story that has been cut into its sentences."""


class InSource(NamedTuple):
    """A scene that is still to be read from its file or folder."""

    source: ObjectSource
    image_index: Key
    image_filename: str | None = None


@dataclasses.dataclass(frozen=True)
class Request:
    """One question for `Answerer.respond`.

    Attributes:
        question: Its text.
        about: A scene, a picture, a story, or None. A codec gets it as `Objects` or a `Story`.
        replies: The user's reply to each question that the model has asked back.
        problem: Why a file's row cannot be answered, if its reader found that.
    """

    question: str
    about: object = None
    replies: tuple[str, ...] = ()
    problem: str | None = None


def as_replies(feedback: object) -> tuple[str, ...]:
    """One reply, or several in turn. A blank one is none."""
    given: Sequence[Any] = feedback if isinstance(feedback, list | tuple) else [feedback or ""]
    if not all(isinstance(reply, str) for reply in given):
        raise InputError("feedback must be text")
    replies = tuple(reply for reply in given if any(map(str.isalnum, reply)))
    for reply in replies:
        split_question(reply)  # refuses one that is too long
    return replies

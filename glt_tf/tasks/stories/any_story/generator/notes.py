"""The model-written notes in `written/notes.jsonl`, with their writers' questions."""

import functools
import json
from dataclasses import replace
from importlib import resources

from glt_tf.data.question import DECLINE
from glt_tf.tasks.stories.text import StoryQuestion, split_story

_HELD_OUT = 12  # One story in so many is for validation.


@functools.cache
def written_notes(part: str) -> list[list[StoryQuestion]]:
    """The questions about each story. `part` is "train" or "val"."""
    lines = (
        (resources.files(__package__) / "written" / "notes.jsonl").read_text("utf-8").splitlines()
    )
    kept = (json.loads(x) for i, x in enumerate(lines) if (i % _HELD_OUT == 0) == (part == "val"))
    return [_questions(**record) for record in kept]


def _questions(story: str, questions: list[list[str]]) -> list[StoryQuestion]:
    row = StoryQuestion("generated", kind="notes", story=split_story(story))
    return [
        replace(row, text=text, answer=answer, expected=None if answer else DECLINE)
        for text, answer in questions
    ]

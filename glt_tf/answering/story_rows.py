"""The two-step dialogue about a story, for a local model and a served one alike."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from glt_tf.answering.rows import as_text, cut, is_single, one_each, with_places
from glt_tf.core.answer import Answer, withheld
from glt_tf.core.errors import InputError
from glt_tf.core.reading import open_text
from glt_tf.data.doubts import warned
from glt_tf.data.question import Question
from glt_tf.data.scope import Scope
from glt_tf.data.task import TASKS
from glt_tf.data.tokenizer import word_set
from glt_tf.tasks.stories.any_story.vocabulary import UNKNOWN_ANSWER
from glt_tf.tasks.stories.text import MAX_STORY_CHARACTERS, split_story

StoryLike = str | os.PathLike


class StoryRow(NamedTuple):
    story: tuple[str, ...]
    question: str
    feedback: str | None

    @classmethod
    def of(cls, question: Question) -> "StoryRow | Answer":
        if question.problem:
            return Answer(error=question.problem)
        return cls(question.story, question.text, question.feedback)


# For each row, what the model says, and what it says if it has to answer.
Respond = Callable[[Sequence[StoryRow]], list[tuple[Answer, Answer]]]


def as_pair(forced: Answer, clarification: str | None) -> tuple[Answer, Answer]:
    """For `Respond`, from the answer and any question that the model would rather ask."""
    asking = dataclasses.replace(forced, answer=None, confidence=None, clarification=clarification)
    return asking if clarification else forced, forced


def unread(count: int) -> tuple[str, ...]:
    """The warning for a story of which this many sentences were passed over."""
    return (
        f"The story is longer than the model reads, so it left out the first {count:,} sentences.",
    ) * bool(count)


def doubted(pair: tuple[Answer, Answer], row: StoryRow, scope: Scope) -> tuple[Answer, Answer]:
    """A pair from `Respond` with its doubts. One that is declined asks nothing back."""
    free, forced = pair
    if forced.error:
        return pair
    forced = TASKS[scope.task]().doubt(forced, row.question, row.story, scope)
    # The open CAN may have no answer only because it has yet to be told who is meant.
    if not free.clarification or (forced.declined and forced.answer != UNKNOWN_ANSWER):
        return forced, forced
    return warned(free, forced.warnings), forced


def as_story(story: object) -> tuple[str, ...]:
    """The sentences of a text or a file."""
    if isinstance(story, str):
        return split_story(story)
    if not isinstance(story, os.PathLike):
        raise InputError(f"a story must be text or a Path, not {type(story).__name__}")
    with open_text(Path(story).expanduser(), limit=MAX_STORY_CHARACTERS) as file:
        try:
            return split_story(file.read())
        except InputError as error:
            raise InputError(f"{story}: {error}") from None


def answer_stories(
    respond: Respond, question: Any, story: Any, feedback: Any, ask_back: bool
) -> Answer | list[Answer]:
    """See `StoryAnswerer.answer`."""
    if is_single(question):
        if isinstance(story, list | tuple) and all(isinstance(line, str) for line in story):
            story = "\n".join(story)
        (answer,) = converse(respond, [_row(question, story, feedback)], ask_back)[1]
        if answer.error:
            raise InputError(answer.error)
        return withheld(answer)
    texts = list(question)
    others = one_each(story, len(texts), "stories"), one_each(feedback, len(texts), "replies")
    return list(map(withheld, converse(respond, list(map(_row, texts, *others)), ask_back)[1]))


def story_dialogues(
    respond: Respond, questions: Iterable[Question], window: int, ask_back: bool
) -> Iterator[tuple[Question, Answer, Answer]]:
    """Each row of a file, the model's first response, and its response after the row's reply."""
    for chunk in cut(questions, window):
        firsts, finals = converse(respond, list(map(StoryRow.of, chunk)), ask_back)
        for first, (question, final) in zip(firsts, with_places(chunk, finals), strict=True):
            yield question, first, final


def answer_story_rows(
    respond: Respond, questions: Iterable[Question], window: int
) -> Iterator[tuple[Question, Answer]]:
    """Never asks back. A row's own reply is used."""
    return ((q, final) for q, _, final in story_dialogues(respond, questions, window, False))


def converse(
    respond: Respond, rows: Sequence[StoryRow | Answer], ask_back: bool
) -> tuple[list[Answer], list[Answer]]:
    """The first responses, and the final ones. A reply is used only if the model asks for it."""
    good = {index: row for index, row in enumerate(rows) if isinstance(row, StoryRow)}
    firsts = {index: row for index, row in enumerate(rows) if isinstance(row, Answer)}
    finals = dict(firsts)
    said = respond([row._replace(feedback=None) for row in good.values()])
    for index, (free, forced) in zip(good, said, strict=True):
        firsts[index], finals[index] = free, free if ask_back else forced
    replied = [i for i, row in good.items() if firsts[i].clarification and row.feedback]
    for index, (_, forced) in zip(replied, respond([good[i] for i in replied]), strict=True):
        first = firsts[index]
        exchange = ((str(first.clarification), str(good[index].feedback)),)
        attention = first.attention + forced.attention
        final = dataclasses.replace(forced, attention=attention, exchanges=exchange)
        offered = word_set(exchange[0][0].partition(": ")[2]) - {"or"}
        is_astray = bool(offered) and offered.isdisjoint(word_set(exchange[0][1]))
        finals[index] = warned(final, ["The reply names none of the candidates."] * is_astray)
    return [firsts[i] for i in range(len(rows))], [finals[i] for i in range(len(rows))]


def _row(question: object, story: object, feedback: object) -> StoryRow | Answer:
    try:
        if not isinstance(feedback, str | None):
            raise InputError("feedback must be text")
        spoken = feedback if feedback and any(map(str.isalnum, feedback)) else None
        return StoryRow(as_story(story), as_text(question), spoken)
    except InputError as error:
        return Answer(error=str(error))

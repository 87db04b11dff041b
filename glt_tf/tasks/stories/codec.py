"""Questions about stories as tensors. The model itself decides whether to ask back."""

import dataclasses
import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from glt_tf.answering.codec import words_read
from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.data.codec import Codec, Row
from glt_tf.data.doubts import warned
from glt_tf.data.question import Question
from glt_tf.data.request import Request, Story
from glt_tf.data.runner import Runner, Tensors, column
from glt_tf.data.task import Task
from glt_tf.data.tokenizer import split_question
from glt_tf.tasks.stories.any_story.vocabulary import UNKNOWN_ANSWER
from glt_tf.tasks.stories.replies import Heard, hear
from glt_tf.tasks.stories.text import StoryQuestion, ToldStory, read_story

_STRAY = "The reply names none of the candidates."
_UNSETTLED = "The reply does not say which is meant."
_SENTENCE_COST = 256  # cells


@dataclasses.dataclass(frozen=True)
class StoryRow(Row):
    story: ToldStory
    reply: str = ""  # The model hears it only once it has asked.


class StoryCodec(Codec[StoryRow]):
    """A guess has both the model's answer and any `clarification` that it would rather ask."""

    def __init__(self, runner: Runner, task: Task) -> None:
        super().__init__(runner)
        self._task = task

    def read(self, about: object) -> ToldStory:
        if isinstance(about, Story):
            return about if isinstance(about, ToldStory) else ToldStory(about)
        if isinstance(about, list | tuple) and all(isinstance(line, str) for line in about):
            about = "\n".join(about)
        if isinstance(about, str) and re.fullmatch(r"\S+\.(txt|md)", about):
            raise InputError(f"{about[-200:]}: is a file's name; give the story's text, or a Path")
        if isinstance(about, str):
            return ToldStory.of(about)
        if not isinstance(about, os.PathLike):
            raise InputError(f"a story must be text or a Path, not {type(about).__name__}")
        return ToldStory.of(read_story(Path(about).expanduser()))

    def about(self, question: Question) -> object:
        return Story(question.story) if isinstance(question, StoryQuestion) else question.scene

    def prepare(self, request: Request) -> StoryRow:
        split_question(request.question)  # refuses an empty one
        return StoryRow(request, self.read(request.about))

    def size(self, row: StoryRow, trees: bool) -> tuple[int, ...]:
        read = min(len(row.story), self.runner.scope.max_sentences or len(row.story))
        return (_SENTENCE_COST * read,)

    def encode(self, rows: Sequence[StoryRow]) -> Tensors:
        """A model in this process takes the sentences as they are, and an export takes one text."""
        stories = [row.story for row in rows]
        texts = (f"; {' ; '.join(story)} ." for story in stories)
        return {
            "story": column(stories if self.runner.vocabulary else texts),
            "question": column(row.request.question for row in rows),
            "feedback": column(row.reply for row in rows),
        }

    def decode(self, rows: Sequence[StoryRow], outputs: Tensors) -> list[Answer]:
        return [_decode(outputs, index) for index in range(len(rows))]

    def doubt(self, row: StoryRow, guess: Answer) -> Answer:
        return self._task.doubt(guess, row.request.question, row.story, self.runner.scope)

    def clarify(
        self,
        rows: Sequence[StoryRow],
        guesses: Sequence[Answer],
        ask_back: bool | None,
        trees: bool,
    ) -> list[Answer]:
        """It asks unless told not to, and again until a reply settles what is meant."""
        answers = [
            _asking(guess) if _would_ask(guess) and ask_back is not False else _answering(guess)
            for guess in guesses
        ]
        settled: dict[int, Heard] = {}
        for index, (row, guess) in enumerate(zip(rows, guesses, strict=True)):
            if row.request.replies and _would_ask(guess):
                heard = hear(str(guess.clarification), row.request.replies)
                if heard.asking:
                    answers[index] = _unsettled(guess, heard, may_ask=ask_back is not False)
                else:
                    settled[index] = heard
        replied = [dataclasses.replace(rows[i], reply=heard.told) for i, heard in settled.items()]
        finals = self.in_batches(functools.partial(self.guess, trees=trees), replied, trees)
        for (index, heard), row, final in zip(settled.items(), replied, finals, strict=True):
            final = final if final.error else self.doubt(row, final)
            answers[index] = _after_reply(guesses[index], heard, final)
        return answers


def _decode(outputs: Tensors, index: int) -> Answer:
    if outputs["error"][index]:
        return Answer(error=str(outputs["error"][index]))
    warnings = []
    if "unread_sentences" in outputs and (count := outputs["unread_sentences"][index]):
        warnings.append(
            "The story is longer than the model reads, "
            f"so it left out the first {count:,} sentences."
        )
    return Answer(
        outputs["answer"][index],
        float(outputs["confidence"][index]),
        unknown_words=words_read(outputs, index).unknown_words,
        clarification=outputs["text"][index] if outputs["is_question"][index] else None,
        warnings=tuple(warnings),
        **{name: outputs[name][index] for name in ("attention", "hops") if name in outputs},
    )


def _would_ask(guess: Answer) -> bool:
    """The open CAN may have no answer only because it has yet to be told who is meant."""
    return bool(guess.clarification) and (not guess.declined or guess.answer == UNKNOWN_ANSWER)


def _asking(guess: Answer) -> Answer:
    return dataclasses.replace(guess, answer=None, confidence=None, declined=None, span=None)


def _answering(guess: Answer) -> Answer:
    return dataclasses.replace(guess, clarification=None) if guess.clarification else guess


def _unsettled(guess: Answer, heard: Heard, may_ask: bool) -> Answer:
    response = {"clarification": heard.asking, "declined": None}
    if not may_ask:
        response = {"clarification": None, "declined": _UNSETTLED}
    return dataclasses.replace(_asking(guess), exchanges=heard.exchanges, **response)  # type: ignore[arg-type]


def _after_reply(first: Answer, heard: Heard, final: Answer) -> Answer:
    attention = first.attention + final.attention
    final = dataclasses.replace(_answering(final), attention=attention, exchanges=heard.exchanges)
    return warned(final, [_STRAY]) if heard.is_stray else final

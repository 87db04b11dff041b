"""A page of the questions that a model got wrong, each with its reasoning."""

import dataclasses
from pathlib import Path

from glt_tf.answerer import Answerer
from glt_tf.data.picture_folder import ImageSource
from glt_tf.data.pictures import read_image
from glt_tf.data.questions import Question
from glt_tf.data.sources import ObjectSource
from glt_tf.explain.frame import as_page, fragment, write_text
from glt_tf.story_answerer import StoryAnswerer


class Gallery:
    """Keeps the first `size` errors."""

    def __init__(self, size: int) -> None:
        self._size, self._scored, self._wrong = size, 0, 0
        self._kept: list[Question] = []

    def add(self, question: Question, predicted: str | None) -> None:
        if predicted is None or question.answer is None:
            return
        self._scored += 1
        if predicted.lower() != question.answer.lower():
            self._wrong += 1
            self._kept += [question] * (len(self._kept) < self._size)

    def write(
        self, path: Path, answerer: Answerer | StoryAnswerer, source: ObjectSource | None
    ) -> None:
        cards = []
        for question in self._kept:
            note = f"The stored answer is {question.answer} ({question.place})."
            if isinstance(answerer, StoryAnswerer):
                told = answerer.explain(question.text, "\n".join(question.story), question.feedback)
                cards.append(told.card(note))
                continue
            image = question.image_index, question.image_filename
            explanation = answerer.explain(
                question.text, source.objects(*image) if source else None, ask_back=False
            )
            explanation = dataclasses.replace(explanation, notes=(note, *explanation.notes))
            if isinstance(source, ImageSource):
                picture = read_image(source.folder.find(*image))
                explanation = dataclasses.replace(explanation, picture=picture)
            cards.append(explanation.card())
        heading = f"{self._wrong:,} wrong of {self._scored:,} answers"
        if self._wrong > len(cards):
            heading += f": the first {len(cards):,}"
        write_text(path, as_page(heading, fragment(cards, heading, with_key=source is not None)))

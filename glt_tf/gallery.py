"""A page of the questions that a model got wrong, each with its reasoning."""

import dataclasses
from pathlib import Path

from glt_tf.answerer import Answerer
from glt_tf.data.questions import Question
from glt_tf.data.sources import ObjectSource
from glt_tf.explain.page import make_page, write_text
from object_detection.images import read_image
from object_detection.source import ImageSource


class Gallery:
    """Keeps the first `size` errors."""

    def __init__(self, size: int) -> None:
        self._size, self._scored, self._wrong = size, 0, 0
        self._kept: list[Question] = []

    def add(self, question: Question, predicted: str | None) -> None:
        if predicted is None or question.answer is None:
            return
        self._scored += 1
        if predicted != question.answer:
            self._wrong += 1
            self._kept += [question] * (len(self._kept) < self._size)

    def write(self, path: Path, answerer: Answerer, source: ObjectSource) -> None:
        cards = []
        for question in self._kept:
            image = question.image_index, question.image_filename
            explanation = answerer.explain(question.text, source.objects(*image))
            note = f"The stored answer is {question.answer} ({question.place})."
            explanation = dataclasses.replace(explanation, notes=(note, *explanation.notes))
            if isinstance(source, ImageSource):
                picture = read_image(source.folder.find(*image))
                explanation = dataclasses.replace(explanation, picture=picture)
            cards.append(explanation.card())
        heading = f"{self._wrong:,} wrong of {self._scored:,} answers"
        if self._wrong > len(cards):
            heading += f": the first {len(cards):,}"
        write_text(path, make_page(heading, cards, heading))

"""A page of the questions that a model got wrong, each with its reasoning."""

from pathlib import Path

from glt_tf.answering.answerer import Answerer
from glt_tf.commands.inputs import picture_of
from glt_tf.core.files import write_text
from glt_tf.data.question import Question
from glt_tf.data.sources import ObjectSource
from glt_tf.explain.frame import as_page, fragment
from glt_tf.explain.page import explanation_of


class Gallery:
    """Keeps the first `size` errors."""

    def __init__(self, size: int) -> None:
        self._size, self._scored, self._wrong = size, 0, 0
        self._kept: list[Question] = []

    def add(self, question: Question, predicted: str | None) -> None:
        if predicted is None or question.answer is None:
            return
        self._scored += 1
        if not question.is_right(predicted):
            self._wrong += 1
            if len(self._kept) < self._size:
                self._kept.append(question)

    def write(self, path: Path, answerer: Answerer, source: ObjectSource | None) -> None:
        cards = [_card(answerer, row, source) for row in self._kept]
        heading = f"{self._wrong:,} wrong of {self._scored:,} answers"
        if self._wrong > len(cards):
            heading += f": the first {len(cards):,}"
        write_text(path, as_page(heading, fragment(cards, heading, with_key=source is not None)))


def _card(answerer: Answerer, row: Question, source: ObjectSource | None) -> str:
    request = answerer.request_for(row, source)
    about = answerer.objects(request.about)
    answer = answerer.answer(row.text, about, request.replies, ask_back=False)
    picture = picture_of(source, row.image_index, row.image_filename)
    note = f"The stored answer is {row.answer} ({row.place})."
    return explanation_of(row.text, answer, about, picture).card(note)

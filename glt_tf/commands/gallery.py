"""A page of the questions that a model got wrong, each with its reasoning."""

from pathlib import Path
from typing import Any

from glt_tf.data.question import Question
from glt_tf.data.sources import ObjectSource
from glt_tf.explain.frame import as_page, fragment, write_text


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
            self._kept += [question] * (len(self._kept) < self._size)

    def write(self, path: Path, answerer: Any, source: ObjectSource | None) -> None:
        """`answerer` is from `glt_tf.load`."""
        cards = [
            answerer.card(row, source, f"The stored answer is {row.answer} ({row.place}).")
            for row in self._kept
        ]
        heading = f"{self._wrong:,} wrong of {self._scored:,} answers"
        if self._wrong > len(cards):
            heading += f": the first {len(cards):,}"
        write_text(path, as_page(heading, fragment(cards, heading, with_key=source is not None)))

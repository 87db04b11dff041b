"""Answers about labelled scenes through a served model. The client matches words to labels."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glt_tf.answering.rows import Row, as_replies
from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.data.objects import Objects
from glt_tf.exporting.settings import PROBE_SIGNATURE
from glt_tf.tasks.any_scene import sheet
from glt_tf.tasks.any_scene.dialogue import clarify
from glt_tf.tasks.any_scene.encoding import Sheet
from glt_tf.tasks.any_scene.formats import as_labelled
from glt_tf.tasks.any_scene.language.linker import link
from glt_tf.tasks.any_scene.language.words import question_words
from glt_tf.tasks.any_scene.requests import as_request, sample_sheets
from glt_tf.tasks.any_scene.responding import Asked, Result, respond
from serving.json_tensors import Tensors

_MAX_CELLS = 1 << 18  # It keeps a request to a few megabytes.


class RemoteSheets:
    """`predict` is `Client.predict`. It has the methods of a `RemoteDialogue` for scenes."""

    def __init__(self, predict: Callable[..., Tensors]) -> None:
        self._predict = predict

    @functools.cached_property
    def asks_back(self) -> bool:
        return bool(self._predict(as_request(sample_sheets()), PROBE_SIGNATURE)["asks_back"][0])

    def guess(self, rows: Sequence[Row]) -> list[Answer]:
        linked = list(map(_linked, rows))
        good = [row for row in linked if not isinstance(row, Answer)]
        found = respond(self._best, good, _MAX_CELLS)
        return [row if isinstance(row, Answer) else next(found).answer for row in linked]

    def clarify(self, question: str, scene: Objects, guess: Answer, feedback: Any) -> Answer:
        try:
            replies = as_replies(feedback)
            return clarify(guess, question, as_labelled(scene), replies, self._whole)[0]
        except InputError as error:
            return Answer(error=str(error))

    def _best(self, sheets: Sequence[Sheet]) -> list[Result]:
        """From each row's likeliest slots, unless a list may be longer than those."""
        outputs = _checked(self._predict(as_request(sheets)))
        best = outputs["probabilities"]
        if (best[:, -1] >= best[:, 0] / 4).any():
            return self._whole(sheets)
        probabilities = np.zeros((len(sheets), sheet.SLOTS), np.float32)
        np.put_along_axis(probabilities, outputs["slots"], best, axis=1)
        return [Result(own, np.zeros(0)) for own in probabilities]

    def _whole(self, sheets: Sequence[Sheet]) -> list[Result]:
        size = max(1, _MAX_CELLS // (64 * max(64, *(len(own.array) for own in sheets))))
        results: list[Result] = []
        for start in range(0, len(sheets), size):
            request = as_request(sheets[start : start + size])
            outputs = _checked(self._predict(request, PROBE_SIGNATURE))
            results += map(Result, outputs["probabilities"], outputs["denotation"])
        return results


def _linked(row: Row) -> Asked | Answer:
    try:
        scene = as_labelled(row[1])
        return link(question_words(row[0]), scene), scene
    except InputError as error:
        return Answer(error=str(error))


def _checked(outputs: Tensors) -> Tensors:
    if error := next(filter(None, outputs["error"].tolist()), None):
        raise InputError(
            f"the served model refused a sheet: {error.decode()}; is it of this release?"
        )
    return outputs

"""Answers questions about labelled scenes through a model, in this process or on a server."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from glt_tf.core import interruption
from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.core.tree import Node
from glt_tf.data.probes import Probed
from glt_tf.tasks.any_scene.decoding import decode
from glt_tf.tasks.any_scene.encoding import Sheet, write_sheet
from glt_tf.tasks.any_scene.language.linker import Linked
from glt_tf.tasks.any_scene.scene import LabelledScene
from glt_tf.tasks.any_scene.unknowns import doubt_unknowns

MAX_CELLS = 1 << 20  # of rows times words squared, summed over a batch


class Result(NamedTuple):
    probabilities: np.ndarray  # [slots]
    denotation: np.ndarray  # the root's. [objects or more]
    tree: Node | None = None


Run = Callable[[Sequence[Sheet]], Sequence[Result]]
Asked = tuple[Linked, LabelledScene]


def respond(run: Run, rows: Sequence[Asked], max_cells: int = MAX_CELLS) -> Iterator[Probed]:
    """Each row's best guess, or its error, in bounded memory."""
    for (linked, scene), probed in zip(rows, _guesses(run, rows, max_cells), strict=True):

        def ask(others: Sequence[Linked], scene: LabelledScene = scene) -> Iterator[Answer]:
            return (x.answer for x in _guesses(run, [(own, scene) for own in others], max_cells))

        yield Probed(doubt_unknowns(probed.answer, linked, scene, ask), probed.denotation)


def _guesses(run: Run, rows: Sequence[Asked], max_cells: int) -> Iterator[Probed]:
    waiting: list[tuple[Sheet | InputError, LabelledScene]] = []
    height = spans = 0
    for linked, scene in rows:
        try:
            written = write_sheet(linked, scene)
        except InputError as error:
            waiting.append((error, scene))
            continue
        own = len(linked.tokens) ** 2 + 32  # A sheet itself is as large as some spans.
        if waiting and max(height, len(written.array)) * (spans + own) > max_cells:
            yield from _answer(run, waiting)
            waiting, height, spans = [], 0, 0
        waiting.append((written, scene))
        height, spans = max(height, len(written.array)), spans + own
    yield from _answer(run, waiting)


def _answer(run: Run, rows: Sequence[tuple[Sheet | InputError, LabelledScene]]) -> Iterator[Probed]:
    interruption.check()
    sheets = [written for written, _ in rows if isinstance(written, Sheet)]
    results = iter(run(sheets) if sheets else ())
    for written, scene in rows:
        if isinstance(written, InputError):
            yield Probed(Answer(error=str(written)), np.zeros(scene.count))
            continue
        probabilities, denotation, tree = next(results)
        answer = decode(written, scene, probabilities)
        yield Probed(
            dataclasses.replace(answer, tree=tree) if tree else answer, denotation[: scene.count]
        )

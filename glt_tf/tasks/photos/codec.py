"""Questions about photographs as tensors, for a model in this process or on a server."""

import dataclasses
import functools
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.data.codec import Codec, Row
from glt_tf.data.doubts import warned
from glt_tf.data.objects import Photograph
from glt_tf.data.probes import Probe, Word, focus_table, probe_text
from glt_tf.data.request import Request
from glt_tf.data.runner import TRACE_SIGNATURE, Tensors, column
from glt_tf.data.spelling import Speller
from glt_tf.tasks.photos.decoding import Reading
from glt_tf.tasks.photos.dialogue import PhotoDialogue
from glt_tf.tasks.photos.vocabulary import checked_words


@dataclasses.dataclass(frozen=True)
class PhotoRow(Row):
    """`found` holds its `Reading`, once it has been run."""

    photo: Photograph
    probe: Probe
    corrections: tuple[tuple[str, str], ...] = ()
    found: list[Reading] = dataclasses.field(default_factory=list)


class PhotoCodec(Codec[PhotoRow]):
    takes_pictures = True

    def read(self, about: object) -> Photograph:
        if not isinstance(about, Photograph):
            raise InputError("the model needs a picture: a file's name, a Pillow image or an array")
        return about

    def check_question(self, text: str) -> None:
        checked_words(text)

    def prepare(self, request: Request) -> PhotoRow:
        typed = checked_words(request.question)
        words = [x if x in self._known else self._speller.correct(x) or x for x in typed]
        slips = dict.fromkeys(x for x in zip(typed, words, strict=True) if x[0] != x[1])
        return PhotoRow(request, self.read(request.about), tuple(map(Word, words)), tuple(slips))

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.runner.scope.words)

    @cached_property
    def _speller(self) -> Speller:
        """Only for long words, as a short one that is near a known word is often a name."""
        return Speller(word for word in self.runner.scope.words if len(word) > 4)

    def size(self, row: PhotoRow, trees: bool) -> tuple[int, ...]:
        return (row.photo.features.size,)

    def order(self, row: PhotoRow, trees: bool) -> tuple[int, ...]:
        return (hash(row.photo.labels),)  # Questions about one picture share most of their work.

    def encode(self, rows: Sequence[PhotoRow]) -> Tensors:
        return {
            "question": column(probe_text(row.probe) for row in rows),
            "objects": np.stack([row.photo.features for row in rows]),
            "focus": focus_table([row.probe for row in rows]),
        }

    def guess(self, rows: Sequence[PhotoRow], trees: bool) -> list[Answer]:
        """Asking back needs the trace, whether or not a tree is wanted."""
        answers = self.decode(rows, self.runner.run(TRACE_SIGNATURE, self.encode(rows)))
        return [
            _with_tree(x, row.found[0]) if trees else x
            for x, row in zip(answers, rows, strict=True)
        ]

    def decode(self, rows: Sequence[PhotoRow], outputs: Tensors) -> list[Answer]:
        for index, row in enumerate(rows):
            row.found[:] = [Reading(row.probe, {name: x[index] for name, x in outputs.items()})]
        return [dataclasses.replace(x.found[0].answer(), corrections=x.corrections) for x in rows]

    def doubt(self, row: PhotoRow, guess: Answer) -> Answer:
        return warned(guess, row.photo.warnings_on(row.request.question))

    def ask_back(self, row: PhotoRow, guess: Answer, trees: bool) -> Answer:
        dialogue = PhotoDialogue(row.found[0], row.photo, functools.partial(self._ask, row))
        answer, narrowed = dialogue.respond(guess, row.request.replies)
        return _with_tree(answer, narrowed) if trees and narrowed else answer

    def _ask(self, row: PhotoRow, probes: Sequence[Probe]) -> list[Reading]:
        rows = [PhotoRow(row.request, row.photo, probe) for probe in probes]
        self.in_batches(functools.partial(self.guess, trees=False), rows, False)
        return [row.found[0] for row in rows]


def _with_tree(answer: Answer, reading: Reading) -> Answer:
    return answer if answer.error else dataclasses.replace(answer, tree=reading.tree())

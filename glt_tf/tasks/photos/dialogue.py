"""Asking back about a photograph. See `answering.dialogue`."""

import dataclasses
import re
from collections.abc import Callable, Sequence

import numpy as np

from glt_tf.answering.dialogue import ORDINALS, Dialogue, Phrase
from glt_tf.core.answer import Answer
from glt_tf.data.objects import Photograph
from glt_tf.data.probes import Probe, Word, plain
from glt_tf.tasks.photos import tags
from glt_tf.tasks.photos.decoding import Reading
from glt_tf.tasks.photos.vocabulary import checked_words

_LIKELY = 0.08  # the presence from which a box may be what a noun means
_SMALLEST = 0.2  # Of the largest box's area. Nobody means a figure in the distance.
_CLEAR = 0.8  # A reply means the boxes that fit it at least this well, beside the best.
_BOX_NUMBER = re.compile(r"(?:(?:number|box|object|no) )?([0-9]{1,2})")
_ACROSS = {2: ("left", "right"), 3: ("left", "middle", "right")}
_DOWN = {2: ("upper", "lower"), 3: ("upper", "middle", "lower")}


class PhotoDialogue(Dialogue):
    """The boxes of a phrase are those that the model would count. `ask` runs the model."""

    max_readings = 16

    def __init__(
        self, reading: Reading, photo: Photograph, ask: Callable[[Sequence[Probe]], list[Reading]]
    ) -> None:
        assert photo.regions is not None
        self._reading, self._boxes, self._ask = reading, photo.regions, ask
        self._known: dict[Probe, Reading] = {}
        self._nouns: dict[int, str] = {}
        phrases = [
            Phrase(
                leaf.first,
                leaf.place + leaf.length - 1,
                max(leaf.last + 1, leaf.place + leaf.length),
                True,
            )
            for leaf, presence in zip(reading.leaves, reading.outputs["presence"], strict=False)
            if leaf.definiteness == tags.SINGLE and leaf.role == tags.NAME
            if 0 < leaf.first <= leaf.place and np.count_nonzero(presence > _LIKELY) > 1
        ]
        super().__init__(reading.words, sorted(phrases, key=lambda x: x.end - x.start))

    def respond(self, first: Answer, replies: Sequence[str]) -> tuple[Answer, Reading | None]:
        """The response, and the narrowed question behind it, if there is one."""
        if first.declined and first.declined.startswith(tags.NOT_FOUND):
            missing = "the " + first.declined.split('"')[1]
            return dataclasses.replace(
                first, answer=None, confidence=None, declined=None, missing=missing
            ), None
        if not (first.answer and self.phrases):
            return first, None
        answer, narrowed = self.clarify(first, replies)
        return answer, self._known[narrowed] if narrowed else None

    def _read(self, probes: Sequence[Probe]) -> list[Reading]:
        new = [probe for probe in dict.fromkeys(probes) if probe not in self._known]
        self._known.update(zip(new, self._ask(new), strict=True))
        return [self._known[probe] for probe in probes]

    def members(self, phrases: Sequence[Probe]) -> list[list[int]]:
        areas = np.prod(self._boxes[:, 2:] - self._boxes[:, :2], axis=1)
        found = []
        for reading in self._read([(*plain("how many"), *phrase) for phrase in phrases]):
            counted = reading.outputs["counted"]
            own = np.flatnonzero(counted >= min(0.5, counted.max()))
            found.append(own[areas[own] >= _SMALLEST * areas[own].max()].tolist())
            nouns = [leaf for leaf in reading.leaves if leaf.role == tags.NAME] or reading.leaves
            self._nouns |= dict.fromkeys(
                found[-1], reading.words[nouns[0].place + nouns[0].length - 1]
            )
        return found

    def answers(self, questions: Sequence[Probe]) -> list[Answer]:
        return [reading.answer() for reading in self._read(questions)]

    def pointing_at(self, index: int) -> Word:
        return Word(self._nouns[index], index)

    def is_comparison(self) -> bool:
        return self._reading.name in ("alike", "unlike", "common")

    def describe(self, objects: Sequence[int]) -> dict[int, str]:
        centres = self._boxes[list(objects), :2] + self._boxes[list(objects), 2:]
        down, across = np.ptp(centres, axis=0)
        names, axis = (_DOWN, 0) if down > 2 * across else (_ACROSS, 1)
        ordered = [objects[at] for at in np.argsort(centres[:, axis], kind="stable")]
        if len(ordered) not in names:
            side = "top" if axis == 0 else "left"
            return {x: f"the {_ordinal(n)} from the {side}" for n, x in enumerate(ordered, 1)}
        return {x: f"the {side} one" for x, side in zip(ordered, names[len(ordered)], strict=True)}

    def hear(self, first: Answer, reply: str, offered: Sequence[int]) -> tuple[Answer, list[int]]:
        """An option as it was offered and a box's number need no model."""
        words, options = checked_words(reply), self.describe(sorted(offered))
        number = _BOX_NUMBER.fullmatch(" ".join(words))
        said = {x: options[x].split() for x in offered}
        named = [x for x in offered if words in (said[x], said[x][:2], [*said[x][:2], "one"])]
        named = named or [x for x in offered if number and x == int(number[1])]
        if named:
            return first, named
        (heard,) = self._read([tuple(map(Word, words))])
        if heard.name != "any":
            return first, []
        fits = heard.root[list(offered)]
        return first, [
            x for x, fit in zip(offered, fits, strict=True) if fit >= _CLEAR * fits.max()
        ]


def _ordinal(number: int) -> str:
    return ORDINALS[number - 1] if number <= len(ORDINALS) else f"{number}th"

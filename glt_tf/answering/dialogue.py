"""Decides between answering, asking which object is meant, and saying that there is none.

Each phrase that should pick out one object is grounded by the model. Where it fits several, the
question is answered once for each, with the phrase narrowed to that object. If those answers agree,
there is nothing to ask.
"""

import abc
import dataclasses
import re
from collections.abc import Callable, Collection, Sequence

from glt_tf.core.answer import Answer
from glt_tf.data.probes import MAX_FOCUS, Probe, Word

_POINTING = re.compile(r"\s*object #([0-9]{1,9})\s*", re.IGNORECASE)
MAX_READINGS = 128  # that are answered before the model asks
MAX_OPTIONS = 4
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
# On a reply's words, each with a space after it
REPLY_OPENING = re.compile(r"^((oh|well|sorry|please|i|mean|meant|it|that|is|the|this|a) )*")
_DENIAL = re.compile(r"(not|(isn|wasn) t|(don|didn) t mean|do not mean|anyone but) ")
_UNSURE = re.compile(
    r"\b((t|not) (know|sure|remember|say|tell|care)|no (idea|clue)|dunno|idk|unsure) "
)


@dataclasses.dataclass(frozen=True)
class Phrase:
    """Indices into a question's words, among which ";" ends each sentence."""

    start: int  # after the article
    noun: int
    end: int  # past any relative clause
    checkable: bool  # whether it is sure where the phrase ends, and that the model can ground it


Reading = dict[Phrase, int]  # the object that each ambiguous phrase is taken to mean


class Dialogue(abc.ABC):
    """One question about one scene. A task supplies the ways to consult its model.

    Args:
        words: The question's.
        phrases: Those that should pick out one object, each after the ones inside it.
    """

    max_readings = MAX_READINGS  # that are followed at all

    def __init__(self, words: Sequence[str], phrases: Sequence[Phrase]) -> None:
        self.words = words
        self.phrases = [phrase for phrase in phrases if phrase.checkable]

    @abc.abstractmethod
    def members(self, phrases: Sequence[Probe]) -> list[list[int]]:
        """The objects that each noun phrase denotes."""

    @abc.abstractmethod
    def answers(self, questions: Sequence[Probe]) -> list[Answer]: ...

    @abc.abstractmethod
    def pointing_at(self, index: int) -> Word:
        """A noun that denotes this object alone."""

    @abc.abstractmethod
    def describe(self, objects: Sequence[int]) -> dict[int, str]:
        """A short description of each object that fits no other, in the order to offer them."""

    @abc.abstractmethod
    def hear(self, first: Answer, reply: str, offered: Sequence[int]) -> tuple[Answer, list[int]]:
        """`first` with the reply's corrections and unknown words, and the objects that it means."""

    def clarify(self, first: Answer, feedback: Sequence[str]) -> tuple[Answer, Probe | None]:
        """The response, and the narrowed question behind it, if there is one.

        Args:
            first: The model's answer to the question as it stands.
            feedback: The user's replies so far, in order.
        """
        readings = self._readings()
        if isinstance(readings, Phrase):
            missing = " ".join(self.words[readings.start - 1 : readings.end])
            return _unanswered(first, missing=missing), None
        if readings == [{}]:
            return first, None

        remaining = list(feedback)
        while True:
            probes = [self._narrowed(reading) for reading in readings]
            answers = self.answers(probes[:MAX_READINGS])
            # `first` is about all the readings at once, but its "yes" may be about just one.
            is_whole = not probes[MAX_READINGS:] or answers[0].answer == first.answer != "yes"
            is_agreed = is_whole and len({answer.answer for answer in answers}) == 1
            doubt = None if is_agreed else self._in_doubt(readings, answers)
            if doubt is None:
                least = min(range(len(answers)), key=lambda index: answers[index].confidence or 0)
                said = {x: getattr(answers[least], x) for x in ("answer", "confidence", "declined")}
                return dataclasses.replace(first, **said), probes[least]
            objects = sorted({reading[doubt] for reading in readings if doubt in reading})
            described = self.describe(objects)
            offered = [*described, *(index for index in objects if index not in described)]
            asked = which(" ".join(self.words[doubt.start : doubt.noun + 1]), described.values())
            if not remaining:
                return _unanswered(first, clarification=asked, candidates=(*offered,)), None
            first = dataclasses.replace(first, exchanges=(*first.exchanges, (asked, remaining[0])))
            if pointed := _POINTING.fullmatch(reply := remaining.pop(0)):
                meant = [index for index in offered if index == int(pointed[1])]
            else:
                first, meant = self.hear(first, reply, offered)
            if meant:  # If not, the question comes again.
                readings = [reading for reading in readings if reading.get(doubt) in meant]

    def _readings(self) -> list[Reading] | Phrase:
        """Or the first phrase that fits nothing."""
        self.members([self._narrowed({}, phrase) for phrase in self.phrases])  # in one batch
        readings: list[Reading] = [{}]
        settled: Reading = {}
        for phrase in self.phrases:
            members = self.members([self._narrowed(reading, phrase) for reading in readings])
            if not any(members):
                return phrase
            if len(members) == len(members[0]) == 1:
                settled[phrase] = members[0][0]
            readings = [
                reading | ({phrase: index} if len(found) > 1 and len(reading) < MAX_FOCUS else {})
                for reading, found in zip(readings, members, strict=True)
                for index in found
            ][: self.max_readings]
        if self.is_comparison():  # Nobody compares an object with itself.
            return [reading for reading in readings if not _meet(settled | reading)] or readings
        return readings

    def is_comparison(self) -> bool:
        return "same" in self.words

    def _narrowed(self, reading: Reading, part: Phrase | None = None) -> Probe:
        """The question, or a part of it, with one noun in place of each phrase in `reading`."""
        starts = {phrase.start: phrase for phrase in reading}
        index, end = (part.start, part.end) if part else (0, len(self.words))
        narrowed = []
        while index < end:
            phrase = starts.get(index)
            narrowed.append(
                self.pointing_at(reading[phrase]) if phrase else Word(self.words[index])
            )
            index = phrase.end if phrase else index + 1
        return tuple(narrowed)

    def _in_doubt(self, readings: Sequence[Reading], answers: Sequence[Answer]) -> Phrase | None:
        """The phrase whose settling leaves the fewest different answers."""

        def spread(phrase: Phrase) -> float:
            pairs = {(r.get(phrase), a.answer) for r, a in zip(readings, answers, strict=False)}
            return len(pairs) / len({meant for meant, _ in pairs})

        open_ = [p for p in self.phrases if len({r[p] for r in readings if p in r}) > 1]
        return min(open_, key=spread, default=None)


def which(noun: str, options: Collection[str]) -> str:
    shown = options if len(options) <= MAX_OPTIONS else [*list(options)[:3], "another"]
    return f"Which {noun}: {listed(shown)}?"


def listed(options: Collection[str]) -> str:
    *first, last = options
    return f"{', '.join(first)} or {last}"


def meant_by(
    reply: Sequence[str],
    offered: Sequence[int],
    fitting: Callable[[Sequence[str], Sequence[int]], list[int]],
) -> list[int]:
    """The candidates that a reply's words mean, in a scene or a story.

    `fitting` finds those that a description fits. "I mean", "not" and "I don't know" are read here.
    """
    if is_unsure(reply):
        return []
    text = REPLY_OPENING.sub("", " ".join(reply) + " ")
    if denial := _DENIAL.match(text):
        excluded = meant_by(text[denial.end() :].split(), offered, fitting)
        return [index for index in offered if index not in excluded]
    return fitting(text.split(), offered)


def is_unsure(reply: Sequence[str]) -> bool:
    return bool(_UNSURE.search(" ".join(reply) + " "))


def place_named(words: Sequence[str]) -> int | None:
    """The index that "the second one" or "the last" means."""
    if {"last", "latter"} & set(words):
        return -1
    places = (ORDINALS.index(word) for word in words if word in ORDINALS)
    return 0 if "former" in words else next(places, None)


def _unanswered(first: Answer, **response: object) -> Answer:
    return dataclasses.replace(first, answer=None, confidence=None, declined=None, **response)  # type: ignore[arg-type]


def _meet(reading: Reading) -> bool:
    """Whether two phrases, neither inside another, mean one object."""
    outer = [p for p in reading if not any(q.start < p.start < q.end for q in reading)]
    return len({reading[phrase] for phrase in outer}) < len(outer)

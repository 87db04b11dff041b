"""Asking back about a labelled scene. See `answering.dialogue`."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from glt_tf.answering.dialogue import Dialogue, Phrase
from glt_tf.core.answer import Answer, without_guess
from glt_tf.data.objects import MAX_SCENE_OBJECTS
from glt_tf.data.probes import Probe, Word
from glt_tf.tasks.any_scene import roles
from glt_tf.tasks.any_scene.decoding import NOT_ABOUT_SCENE, Reading, Tag
from glt_tf.tasks.any_scene.language.words import label_words, question_words, split_words
from glt_tf.tasks.any_scene.sheet import Sheet, write_sheet
from glt_tf.tasks.any_scene.unknowns import DEPENDS

_BOX_NUMBER = re.compile(r"(?:(?:number|box|object|no) )?(?:# )?([0-9]{1,4})")
_HEARD = 0.25  # the most doubt about any word of a reply that settles something

Ask = Callable[[Iterable[Sheet]], Iterator[tuple[Reading, Answer]]]


class Waiting(Exception):
    """A dialogue can be begun again once these `probes` are `known` to it."""

    def __init__(self, probes: Sequence[Probe]) -> None:
        self.probes = probes


class SceneDialogue(Dialogue):
    """The reader marks the phrases that should fit one object. `ask` runs the model on a reply."""

    max_readings = MAX_SCENE_OBJECTS

    def __init__(self, reading: Reading, ask: Ask) -> None:
        self._reading, self._scene, self._ask = reading, reading.scene, ask
        self.known: dict[Probe, tuple[Reading, Answer]] = {}
        phrases = [
            Phrase(tag.phrase[0], tag.end - 1, max(tag.phrase[1] + 1, tag.end), True)
            for tag in reading.tags
            if tag.phrase and tag.phrase[0] and self._is_in_doubt(tag)
        ]
        super().__init__(reading.sheet.words, sorted(phrases, key=lambda x: x.end - x.start))

    def _is_in_doubt(self, noun: Tag) -> bool:
        """Not if it is a stray word, or is plainly one object, or has swallowed a predicate."""
        assert noun.phrase
        reading = self._reading
        if noun.name == roles.STRANGE or (reading.declines and not noun.label):
            return False
        own = [x for x in reading.tags if noun.phrase[0] <= x.start <= noun.phrase[1]]
        if reading.name == "exists" and own[-1] is reading.tags[-1] and own[0].start < 3:
            return False
        is_answer = reading.uses_asked and len(reading.fitting) == 1
        if is_answer and noun.label and reading.fitting[0] in noun.label.objects:
            return False
        if not all(x.label and x.name in ("name", "value") for x in own):
            return True
        return len(set.intersection(*(set(x.label.objects) for x in own if x.label))) != 1

    def respond(self, first: Answer, replies: Sequence[str]) -> tuple[Answer, Probe | None]:
        """The response, and the narrowed question behind it, if there is one. Raises `Waiting`."""
        if first.declined == NOT_ABOUT_SCENE or not self.phrases:
            return first, None
        answer, narrowed = self.clarify(first, replies)
        if answer.missing and self._reading.fitting and not self._reading.has("negates"):
            return first, None  # The question has objects, so its phrase was marked wrongly.
        if answer.missing:  # It might fit something, were all its words and values known.
            reasons = (x.declined for found, x in self.known.values() if not found.objects)
            if reason := next(filter(None, reasons), None):
                is_sound = reason.startswith(DEPENDS) or reason == first.declined
                return dataclasses.replace(first, declined=reason) if is_sound else answer, None
        ids = self.known[narrowed][1].object_ids if narrowed else first.object_ids
        answer = dataclasses.replace(answer, object_ids=ids if answer.answer else ())
        return answer, narrowed

    def sheet(self, probe: Probe) -> Sheet:
        pointers = {word.text: word.focus for word in probe if word.focus is not None}
        return write_sheet(tuple(word.text for word in probe), self._scene, pointers=pointers)

    def _probed(self, probes: Sequence[Probe]) -> list[tuple[Reading, Answer]]:
        if new := [probe for probe in dict.fromkeys(probes) if probe not in self.known]:
            raise Waiting(new)
        return [self.known[probe] for probe in probes]

    def members(self, phrases: Sequence[Probe]) -> list[list[int]]:
        return [found.fitting for found, _ in self._probed(phrases)]

    def answers(self, questions: Sequence[Probe]) -> list[Answer]:
        return [without_guess(answer) for _, answer in self._probed(questions)]

    def pointing_at(self, index: int) -> Word:
        """A word like an id, such as "mug3"."""
        words = label_words(self._scene.things[index].name) or ("object",)
        return Word(f"{words[-1]}{index}", index)

    def is_comparison(self) -> bool:
        return any(tag.name in ("same", "different", "alike", "more") for tag in self._reading.tags)

    def describe(self, objects: Sequence[int]) -> dict[int, str]:
        ways = self._descriptions(objects)
        return next(way for way in ways if len(set(way.values())) == len(objects))

    def _descriptions(self, objects: Sequence[int]) -> Iterator[dict[int, str]]:
        """From the plainest on. None gives away the key that is asked for."""
        reading, things = self._reading, self._scene.things
        asked = reading.asked if reading.uses_asked else None
        keys = [x for x in reading.sheet.keys if x is not asked and x.name not in roles.KEYS]
        keys = [key for key in keys if all(key.column.values[index] for index in objects)]
        for key in (key for key in keys if key.type == "title"):
            yield {index: key.column.values[index][0] for index in objects}
        yield {index: f"the {things[index].name}" for index in objects}
        worded = [key.column for key in keys if key.type in ("text", "scale")]
        worded = [x for x in worded if x.values[objects[0]][0] != things[objects[0]].name][:8]
        for chosen in itertools.chain(*(itertools.combinations(worded, n) for n in (1, 2))):
            yield {i: f"the {' '.join(x.values[i][0] for x in chosen)} one" for i in objects}
        relations = self._scene.relations[::-1]
        edges = {s: f"the one {name} the {things[o].name}" for s, name, o in relations}
        if edges.keys() >= set(objects):
            yield {index: edges[index] for index in objects}
        across = next((x.amounts for x in reading.sheet.keys if x.name == roles.ACROSS), None)
        if len(objects) == 2 and across is not None:
            left, right = sorted(objects, key=across.__getitem__)
            yield {left: "the left one", right: "the right one"}
        for column in (key.column for key in keys):
            yield {i: f"the one with {column.name} {column.values[i][0]}" for i in objects}
        if all(things[index].id for index in objects):
            yield {index: things[index].id for index in objects}
        yield {index: f"number {index}" for index in objects}

    def hear(self, first: Answer, reply: str, offered: Sequence[int]) -> tuple[Answer, list[int]]:
        """An option as it was offered, an id and a box's number need no model."""
        if not any(map(str.isalnum, reply)):
            return first, []
        words, things = question_words(reply), self._scene.things
        options = self.describe(sorted(offered))
        named = [
            x for x in offered if words in (split_words(options[x]), label_words(things[x].id))
        ]
        number = _BOX_NUMBER.fullmatch(" ".join(words))
        if named or (named := [x for x in offered if number and x == int(number[1])]):
            return first, named
        ((found, heard),) = self._ask([write_sheet(words, self._scene, offered)])
        corrections = tuple(dict.fromkeys(first.corrections + heard.corrections))
        is_clear = found.outputs["doubts"].max() < _HEARD and found.name in ("values", "one")
        is_clear &= not (heard.unknown_words or any(found.obstacles()))
        meant = found.fitting if is_clear else []
        return dataclasses.replace(first, corrections=corrections), meant

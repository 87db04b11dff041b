"""Asking back about a labelled scene. See `answering.dialogue`."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from glt_tf.answering.dialogue import Dialogue
from glt_tf.core.answer import Answer, without_guess
from glt_tf.core.tree import DENOTED
from glt_tf.data.objects import MAX_SCENE_OBJECTS
from glt_tf.data.probes import Probe, Probed, Word
from glt_tf.tasks.any_scene.decoding import NOT_ABOUT_SCENE
from glt_tf.tasks.any_scene.language import lexicon
from glt_tf.tasks.any_scene.language import tokens as t
from glt_tf.tasks.any_scene.language.context import Context
from glt_tf.tasks.any_scene.language.linker import Linked, link
from glt_tf.tasks.any_scene.language.phrases import definite_phrases
from glt_tf.tasks.any_scene.language.words import label_words, question_words, verb_of
from glt_tf.tasks.any_scene.scene import LabelledScene
from glt_tf.tasks.any_scene.unknowns import DEPENDS

_PLACES = {word: place for place, word in enumerate(lexicon.ORDINALS)}
_PLACES |= {"former": 0, "last": -1, "latter": -1}
_BUT = re.compile(r"\b(any ?one|any|anything|all|either|everything) but\b", re.IGNORECASE)
_MEANING = ("talk", "refer", "ask", "think", "mean", "want", "guess", "speak", "choose", "pick")

Prober = Callable[[Sequence[Linked]], list[Probed]]  # the model and the scene


def clarify(
    first: Answer, question: str, scene: LabelledScene, feedback: Sequence[str], prober: Prober
) -> tuple[Answer, Linked | None]:
    """The response, and the narrowed question behind it, if there is one."""
    if first.declined == NOT_ABOUT_SCENE:
        return first, None
    dialogue = _LabelledDialogue(question, first, scene, prober)
    if first.declined:  # A missing object is the better reason, unless it is only a stray word.
        dialogue.phrases = [p for p in dialogue.phrases if dialogue.names_something(p.noun)]
    answer, narrowed = dialogue.clarify(first, feedback)
    if answer.missing and (reason := dialogue.unsettled()):
        return dataclasses.replace(first, declined=reason), None
    return answer, dialogue.linked(narrowed) if narrowed else None


class _LabelledDialogue(Dialogue):
    max_readings = MAX_SCENE_OBJECTS

    def __init__(self, question: str, first: Answer, scene: LabelledScene, prober: Prober) -> None:
        corrected = dict(first.corrections)
        words = [corrected.get(word, word) for word in question_words(question)]
        for token in reversed(link(words, scene).tokens):  # A phrase must make sense alone.
            if token.word == t.NAME and token.text in ("one", "ones") and token.label:
                words[token.start : token.end] = question_words(token.label)
        self._tokens = link(words, scene).tokens
        super().__init__(words, definite_phrases(self._tokens))
        self._scene, self._prober = scene, prober
        self._known: dict[Probe, Probed] = {}

    def names_something(self, place: int) -> bool:
        return any(token.word == t.NAME and token.end == place + 1 for token in self._tokens)

    def unsettled(self) -> str | None:
        """Why a phrase that fits nothing might fit something, were all values known."""
        obstacles = (token.obstacle for token in self._tokens)
        reasons = (
            x.answer.declined for x in self._known.values() if x.denotation.max(initial=0) < DENOTED
        )
        unknowns = (reason for reason in reasons if reason and reason.startswith(DEPENDS))
        return next(filter(None, itertools.chain(obstacles, unknowns)), None)

    def linked(self, probe: Probe, several: Sequence[int] = ()) -> Linked:
        """A focus of -1 stands for the objects in `several`."""
        focus = {
            place: (word.text, several if word.focus < 0 else [word.focus])
            for place, word in enumerate(probe)
            if word.focus is not None
        }
        return link([word.text for word in probe], self._scene, focus)

    def _probed(self, probes: Sequence[Probe]) -> list[Probed]:
        new = [probe for probe in dict.fromkeys(probes) if probe not in self._known]
        self._known.update(zip(new, self._prober(list(map(self.linked, new))), strict=True))
        return [self._known[probe] for probe in probes]

    def members(self, phrases: Sequence[Probe]) -> list[list[int]]:
        probed = self._probed([(Word("count"), Word("the"), *phrase) for phrase in phrases])
        return [np.flatnonzero(each.denotation >= DENOTED).tolist() for each in probed]

    def answers(self, questions: Sequence[Probe]) -> list[Answer]:
        return [without_guess(probed.answer) for probed in self._probed(questions)]

    def pointing_at(self, index: int) -> Word:
        return Word(self._scene.things[index].name, index)

    def is_comparison(self) -> bool:
        return self._tokens.has(t.SAME, t.DIFFERENT, t.ALIKE, t.UNLIKE, t.MORE)

    def describe(self, objects: Sequence[int]) -> dict[int, str]:
        ways = self._descriptions(objects)
        return next(way for way in ways if len(set(way.values())) == len(objects))

    def _descriptions(self, objects: Sequence[int]) -> Iterator[dict[int, str]]:
        """From the plainest on. None gives away the key that is asked for."""
        scene = self._scene
        asked = [token.columns[0] for token in self._tokens if token.word in t.KEYS]
        if scene.names not in asked and not self._tokens.has("who"):
            yield {index: f"the {scene.things[index].name}" for index in objects}
        columns = [
            c for c in scene.columns.values() if c not in asked and c.recorded[objects].all()
        ]
        unworded = ("yes", "no", scene.things[objects[0]].name)
        worded = [
            c for c in columns if c.numbers is None and c.values[objects[0]][0] not in unworded
        ]
        for chosen in itertools.chain(*(itertools.combinations(worded[:8], n) for n in (1, 2))):
            yield {i: f"the {' '.join(c.values[i][0] for c in chosen)} one" for i in objects}
        edges = {
            s: f"the one {name} the {scene.things[o].name}" for s, name, o in scene.relations[::-1]
        }
        if edges.keys() >= set(objects):
            yield {index: edges[index] for index in objects}
        if len(objects) == 2 and (places := Context.of(scene).places).are_known:
            left, right = sorted(objects, key=lambda index: -places.on("left")[index])
            yield {left: "the left one", right: "the right one"}
        for column in sorted(columns, key=lambda column: column.numbers is not None):
            yield {i: f"the one with {column.name} {column.values[i][0]}" for i in objects}
        yield {index: scene.things[index].id or "" for index in objects} | (
            {} if all(scene.things[i].id for i in objects) else dict.fromkeys(objects, "")
        )
        yield {index: f"number {index}" for index in objects}

    def hear(self, first: Answer, reply: str, offered: Sequence[int]) -> tuple[Answer, list[int]]:
        words = question_words(_BUT.sub(r"\1 except", reply))
        heard = link(words, self._scene)
        first = dataclasses.replace(
            first, corrections=tuple(dict.fromkeys(first.corrections + heard.corrections))
        )
        given, things = label_words(reply), self._scene.things
        named = [i for i in offered if given in (label_words(things[i].id), ("number", str(i)))]
        if given[-1:] == ("no",) and not named and words[-1] != "no":
            return first, []  # "Blue? No."
        corrected = dict(heard.corrections)
        return first, named or self._fitting(
            [corrected.get(word, word) for word in words], list(offered)
        )

    def _fitting(self, words: list[str], offered: list[int]) -> list[int]:
        """The model grounds the reply's description. A place, or an option's number, then picks."""
        tokens = link(words, self._scene).tokens
        if denial := _denial(tokens):
            return self._not_fitting(words, tokens, denial, offered)
        start = next((i for i, x in enumerate(tokens) if x.determiner == "the"), 0)
        if tokens.at(start - 1).word == ";" or not any(map(_describes, tokens[:start])):
            clause = itertools.takewhile(lambda x: x.word != ";", reversed(tokens[:start]))
            if any(x.is_unknown and verb_of(x.text.split()[0]) not in _MEANING for x in clause):
                return []  # It may be "ignore the blue one".
            del tokens[:start]  # "Sorry, it was the blue one"
        side = next((x for x in tokens if x.word == t.SIDE and not x.lacking), None)
        is_ranked = tokens.has(t.MOST)
        place = next((x for x in tokens if x.text in _PLACES and not is_ranked), None)
        kept = [x for x in tokens if x is not side and x is not place and x.word != ";"]
        fits = offered
        if any(x.word not in ("thing", "that", "is") for x in kept):
            fits = self._denoted(kept, offered)
        elif not (side or place):
            return []
        if side and fits:
            places = Context.of(self._scene).places
            ranked = sorted(
                fits,
                key=lambda index: (
                    -places.on("left" if side.label == "middle" else str(side.label))[index]
                ),
            )
            return [ranked[len(ranked) // 2 if side.label == "middle" else 0]]
        return fits[_PLACES[place.text] :][:1] if place else fits

    def _not_fitting(
        self, words: list[str], tokens: t.Tokens, denial: t.Token, offered: list[int]
    ) -> list[int]:
        """Those that the words from `denial` to the next pause do not fit, and the rest do."""
        pauses = (i for i in range(denial.end, len(words)) if words[i] in (",", ";"))
        end = next(pauses, len(words))
        denied = [*lexicon.CONTRACTED.get(words[denial.start], ())[1:], *words[denial.end : end]]
        if not (words[denial.end : end] and (excluded := self._fitting(denied, offered))):
            is_corrected = not any(_picks(x) for x in tokens if x.start < end)  # "No, the blue one"
            return (
                self._fitting(words[end + 1 :], offered)
                if is_corrected and words[end + 1 :]
                else []
            )
        fits = offered
        for low, high in ((0, denial.start), (end + 1, len(words))):
            said = [x for x in tokens if low <= x.start < high and _picks(x)]
            if said and fits:
                fits = self._fitting(words[low : said[-1].end], fits)
        return [index for index in fits if index not in excluded]

    def _denoted(self, tokens: Sequence[t.Token], offered: list[int]) -> list[int]:
        def said(token: t.Token) -> list[Word]:
            if token is head:
                return [Word("one", -1)]
            return [Word(word) for word in f"{token.determiner} {token.text}".split()]

        group = itertools.takewhile(lambda x: x.word not in (*t.RELATIONS, "that"), tokens)
        head = next((x for x in group if x.word == "thing"), None)
        words = [word for token in tokens for word in said(token)]
        if head is None:
            is_noun = tokens[0].determiner and any(x.word == t.NAME for x in tokens[:3])
            words = words if is_noun else [Word("one", -1), Word("that"), Word("is"), *words]
        (probed,) = self._prober([self.linked((Word("count"), *words), offered)])
        return [index for index in offered if probed.denotation[index] >= DENOTED]


def _describes(token: t.Token) -> bool:
    return token.word in (t.NAME, t.VALUE) or bool(token.edges or token.columns or token.label)


def _picks(token: t.Token) -> bool:
    return (_describes(token) and token.label != "one") or token.text in _PLACES


def _denial(tokens: t.Tokens) -> t.Token | None:
    """The first word that excludes. That of "on the box that is not red" is the model's."""
    for index, token in enumerate(tokens):
        before = tokens.at(index - 1)
        if token.word in t.RELATIONS and token.edges:
            return None
        is_exception = token.word in ("than", t.DIFFERENT) and before.word in ("", "thing", ";")
        if token.word in ("not", "no", "neither", "except") or is_exception:
            return token
    return None

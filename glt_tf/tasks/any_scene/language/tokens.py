"""A word or a phrase of a question, with what it stands for in one scene."""

import dataclasses

import numpy as np

from glt_tf.data.units import Number
from glt_tf.tasks.any_scene.language import lexicon
from glt_tf.tasks.any_scene.language.relations import Edges
from glt_tf.tasks.any_scene.scene import Column

# The model never sees a scene's words, only these in their place.
NAME, VALUE, SIDE, KEY, MEASURE = "<name>", "<value>", "<side>", "<key>", "<measure>"
PREPOSITION, VERB, PARTICIPLE = "<preposition>", "<verb>", "<participle>"
MORE, MOST, SAME, DIFFERENT = "<more>", "<most>", "<same>", "<different>"  # under a key
MORE_OF, MOST_OF, COMMONEST = "<more of>", "<most of>", "<commonest>"  # by count
NUMBER, COUNT, ORDINAL = "<number>", "<count>", "<ordinal>"
ALIKE, UNLIKE = "<alike>", "<unlike>"  # among themselves, not as something else
ALSO = "<and>"  # between noun phrases, not between what is said of one
SIDEWAYS = "<sideways>"  # "left of", "right of", or a relation that is one of two options
OWNS = "<'s>"  # before an object, not a key
STRANGE, STRANGE_S, STRANGE_ING = "<strange>", "<strange>s", "<strange>ing"

STRANGERS = (STRANGE, STRANGE_S, STRANGE_ING)
LABELS = (NAME, VALUE, SIDE, *STRANGERS)  # what can stand in a noun group
NOUNS = (NAME, "thing", *STRANGERS)
IN_GROUP = (*LABELS, "thing")
KEYS = (KEY, MEASURE)
# The last three name no edges.
RELATIONS = (PREPOSITION, SIDEWAYS, VERB, PARTICIPLE, "has", "with", "of")
WORDS = (
    *LABELS,
    *KEYS,
    *RELATIONS,
    *(MORE, MOST, SAME, DIFFERENT, MORE_OF, MOST_OF, COMMONEST, NUMBER, COUNT, ORDINAL),
    *("'s", OWNS, ALIKE, UNLIKE, ALSO),
    *filter(None, lexicon.FUNCTION_WORDS.values()),
)


@dataclasses.dataclass(slots=True, eq=False)
class Token:
    """`start` and `end` index the question's words.

    Attributes:
        word: What the model reads: a function word, or one of the placeholders above.
        text: As it was typed.
        determiner: The article before it.
        match: How well it fits each object. None if it says nothing of that.
        edges: The edges that it names.
        columns: The keys that it may name, of which the first is in use.
        strength: How far the order under that key counts.
        order: What it keeps under that key, or of a count.
        number: A quantity, or a place in an order.
        unit: That quantity's, as it was typed.
        typed: Its digits, or its date, which the key that it is compared with may have to settle.
        label: How to write it as an answer.
        option: Its place among the options of a choice, from 1.
        lacking: What the scene would have to record for it to mean anything.
        obstacle: Any other reason why it cannot be used.
        doubt: A warning, where a rule had to guess.
    """

    word: str
    start: int
    end: int
    text: str = ""
    determiner: str = ""
    is_plural: bool = False
    match: np.ndarray | None = None
    edges: Edges | None = None
    columns: tuple[Column, ...] = ()
    strength: float = 1.0
    order: lexicon.Order | None = None
    number: Number = 0
    unit: str = ""
    typed: str = ""
    label: str | None = None
    option: int = 0
    lacking: str | None = None
    obstacle: str | None = None
    doubt: str | None = None
    is_unknown: bool = False
    is_value: bool = False  # whether it is a value that stands as a noun: "the supervisor"
    is_tally: bool = False  # whether it is an amount of what each object is related to


NO_TOKEN = Token("", 0, 0)


class Tokens(list[Token]):
    def at(self, index: int) -> Token:
        """`NO_TOKEN` outside the question."""
        return self[index] if 0 <= index < len(self) else NO_TOKEN

    def named(self) -> set[int]:
        """The objects that its names fit."""
        matches = [x.match for x in self if x.word == NAME and x.match is not None]
        return {index for match in matches for index in np.flatnonzero(match > 0.5).tolist()}

    def has(self, *words: str) -> bool:
        return any(token.word in words for token in self)

"""A scene, indexed for reading questions about it."""

import functools
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from glt_tf.data.quantities import DATE, TIME
from glt_tf.data.spelling import Speller
from glt_tf.tasks.any_scene.language import tokens
from glt_tf.tasks.any_scene.language.labels import Found, Labels
from glt_tf.tasks.any_scene.language.places import Places
from glt_tf.tasks.any_scene.language.relations import Relations
from glt_tf.tasks.any_scene.language.tokens import Token
from glt_tf.tasks.any_scene.language.words import (
    noun_forms,
)
from glt_tf.tasks.any_scene.scene import Column, LabelledScene

_SMALL = 2000  # objects, relations and attributes


class Context:
    """One scene, indexed. `Context.of` keeps the latest ones: many if small, and two if large."""

    def __init__(self, scene: LabelledScene) -> None:
        self.scene = scene
        self.labels, self.relations = Labels(scene), Relations(scene)
        self.nobody = np.zeros(scene.count, np.float32)

    @staticmethod
    def of(scene: LabelledScene) -> "Context":
        size = scene.count + len(scene.relations) + sum(len(x.attributes) for x in scene.things)
        return _latest_small(scene) if size <= _SMALL else _latest_large(scene)

    @cached_property
    def places(self) -> Places:
        return Places(self.scene)

    @cached_property
    def measured(self) -> list[Column]:
        """The keys whose values are numbers, dates or times."""
        return [column for column in self.scene.columns.values() if column.quantities]

    @cached_property
    def dated(self) -> list[Column]:
        return [column for column in self.measured if {DATE, TIME}.intersection(column.units)]

    @cached_property
    def speller(self) -> Speller:
        verbs = [word for _, name, _ in self.scene.relations for word in name.lower().split()]
        return Speller(dict.fromkeys([*self.labels.words, *verbs]))


_latest_small, _latest_large = (functools.lru_cache(size)(Context) for size in (128, 2))


class Sentence:
    """A question's words, in which slips may be mended, and the scene that they are about."""

    def __init__(self, words: Sequence[str], context: Context) -> None:
        self.words, self.context = list(words), context
        self.scene, self.labels = context.scene, context.labels

    def at(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def matching(self, found: Found, start: int, end: int) -> Token:
        word = tokens.NAME if found.role == "name" else tokens.VALUE
        return Token(
            word, start, end, is_plural=found.is_plural, match=found.match, label=found.label
        )

    def key(self, columns: Sequence[Column], start: int, end: int, name: str = "") -> Token:
        """Without `columns`, the key `name` is not recorded."""
        token = Token(tokens.KEY, start, end, columns=(*columns,) or (self.scene.column(name),))
        last = self.words[end - 1]
        token.is_plural = len(noun_forms(last)) > 1 and not token.columns[0].name.endswith(last)
        token.lacking = None if columns else name
        return token

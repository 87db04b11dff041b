"""A question as a training example: its sheet, its answer, and any tags on its words."""

import dataclasses
import functools
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from glt_tf.data.batch import Examples
from glt_tf.data.quantities import read_ways
from glt_tf.data.question import canonical_answer
from glt_tf.tasks.any_scene import roles, sheet
from glt_tf.tasks.any_scene.language.keys import Key
from glt_tf.tasks.any_scene.language.words import label_words, question_words, split_words, stem
from glt_tf.tasks.any_scene.scene import LabelledScene
from glt_tf.tasks.any_scene.sheet import Arrays, Field, Sheet, write_sheet
from glt_tf.tasks.any_scene.tagged import Piece, Tagged

# Each word's. A role, a key and a place count from 1, and an order is three bits.
TAGS = ("role", "no_label", "key", "other_key", "relates", "order", "is_option", "start", "end")
FIELDS = sheet.INPUTS | {
    # The parts of a `head.Outcome`:
    "right_verdict": Field("float32", (4,)),
    "right_number": Field("float64"),
    "right_items": Field("float32", ("keys", "objects")),
    "right_options": Field("float32", ("words",)),
    # Zeros, unless the question was generated:
    "tags": Field("int32", ("words", len(TAGS))),
    "tagged_labels": Field("float32", ("words", "labels")),
    "tagged_relations": Field("float32", ("words", "relations", 2)),
    "tagged_reading": Field("int32"),
    "tagged_key": Field("int32"),
}
_ROLES = {name: index for index, name in enumerate(roles.ROLES, 1)}


@dataclasses.dataclass(frozen=True)
class SheetExamples(Examples):
    """`scenes` holds each example's arrays, and `tokens` its length."""

    @classmethod
    def of(cls, rows: Sequence[Arrays]) -> "SheetExamples":
        lengths = np.array([len(row["words"]) for row in rows])
        stack: Any = functools.partial(sheet.stack, fields=FIELDS)
        return cls(lengths, np.fromiter(rows, object), np.zeros(len(rows), np.int32), stack)

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.tokens

    def batch(self, rows: np.ndarray | slice) -> tuple[Any, np.ndarray]:
        return tuple(sheet.stack(self.scenes[rows].tolist(), FIELDS).values()), self.answers[rows]


def answered(text: str, scene: LabelledScene, answer: str | None) -> Arrays | None:
    """None as the answer declines. None comes back if no reading could give the answer."""
    written = write_sheet(question_words(text), scene)
    items = None if answer is None else () if answer in ("nothing", "neither") else (answer,)
    right = _outcome(written, items)
    is_possible = any(right[f"right_{x}"].any() for x in ("verdict", "items", "options"))
    return (
        {**written.arrays, **right} if is_possible or not np.isnan(right["right_number"]) else None
    )


def _outcome(written: Sheet, answer: Sequence[str] | None) -> dict[str, np.ndarray]:
    text = ", ".join(answer or ())
    wanted = frozenset(canonical_answer(text) if text else ())
    quantity = next(filter(None, read_ways(text)), None)
    is_number = quantity and not quantity.span and -1e300 < quantity.amount < 1e300
    items = np.zeros(written.arrays["cells"].shape, np.int8)
    for row, key in zip(items, written.keys, strict=True):
        found = [(x, rows) for x, rows in _holders(key).items() if x <= wanted] if wanted else []
        if found and frozenset().union(*(x for x, _ in found)) == wanted:
            row[[index for _, rows in found for index in rows]] = 1
    said = set(map(stem, label_words(text))) - {"the", "a", "of", "and"}
    verdict = [wanted == {"yes"}, wanted == {"no"}, answer is None, answer == ()]
    return {
        "right_verdict": np.array(verdict, np.int8),
        "right_number": np.array(float(quantity.amount) if quantity and is_number else np.nan),
        "right_items": items,
        "right_options": np.array([stem(word) in said for word in written.words], np.int8),
    }


@functools.lru_cache(256)
def _holders(key: Key) -> dict[frozenset[str], list[int]]:
    """The objects of each value, as it would be scored."""
    holders: dict[frozenset[str], list[int]] = {}
    for index, own in enumerate(key.column.values):
        if own:
            holders.setdefault(frozenset(canonical_answer(", ".join(own))), []).append(index)
    return holders


def from_tagged(question: Tagged, scene: LabelledScene) -> Arrays:
    """Raises `LookupError` for a tag that names something which the sheet does not offer."""
    pieces = [(piece, split_words(piece.text)) for piece in question.pieces]
    typed = tuple(word for _, words in pieces for word in words)
    written = write_sheet(typed, scene, question.offered)
    keys = {key.name.lower(): place for place, key in enumerate(written.keys, 1)}
    starts = np.cumsum([0, *(len(words) for _, words in pieces)])
    tags = {name: np.zeros(len(typed), np.int8) for name in TAGS}
    labels = np.zeros((len(typed), len(written.labels)), np.int8)
    relations = np.zeros((len(typed), len(written.relations), 2), np.int8)
    options = np.zeros(len(typed), np.int8)
    for (piece, words), start in zip(pieces, starts, strict=False):
        if not words:
            continue
        role, is_strange = roles.ROLES[piece.role], piece.role == roles.STRANGE
        rest = roles.SILENT if piece.role == roles.SILENT else roles.JOINED
        tags["role"][start : start + len(words)] = _ROLES[rest]
        tags["role"][start] = _ROLES[piece.role]
        if role.denotes in (roles.LABEL, roles.VIA):
            labels[start] = _fitting(piece, written)
            tags["no_label"][start] = not labels[start].any()
        if role.denotes == roles.BOUND and not written.arrays["word_numbers"][start]:
            raise LookupError(f'"{piece.text}" is no number')
        if role.denotes not in (roles.LABEL, roles.VIA) or is_strange:
            if piece.key:
                tags["key"][start] = 1 + keys[piece.key.lower()]
            elif is_strange or "orders" in role.does or piece.role == "commonest":
                tags["key"][start] = 1
        if piece.other_key:
            tags["other_key"][start] = 1 + keys[piece.other_key.lower()]
        tags["relates"][start] = is_strange or "relates" in role.does or role.denotes == roles.VIA
        for name, is_backwards in piece.relations:
            if name in written.relations:
                relations[start, written.relations.index(name), int(is_backwards)] = 1
        tags["order"][start] = np.dot(piece.order, (4, 2, 1))
        tags["is_option"][start] = piece.is_option
        options[start] = piece.is_option and (piece.text,) == question.answer
    for first, noun, last in question.definite:
        tags["start"][starts[noun]], tags["end"][starts[noun]] = starts[first] + 1, starts[last + 1]

    reading, asked = question.reading, keys[question.asked.lower()] if question.asked else 0
    if reading == "commonest" and not asked:
        reading = "majority"
    answer = None if reading == "decline" else question.answer
    if question.asked in roles.KEYS and reading in roles.LABELS and answer:
        values = written.keys[asked - 1].column.values
        answer = (
            tuple(x for item in answer for x in values[int(item)])
            if _are_indices(answer)
            else answer
        )
    right = _outcome(written, answer[:1] if reading == "one" and answer else answer)
    for other in answer[1:] if reading == "one" and answer else ():
        right["right_items"] |= _outcome(written, (other,))["right_items"]
    return {
        **written.arrays,
        **right,
        "right_options": options,
        "tags": np.stack(list(tags.values()), axis=1),
        "tagged_labels": labels,
        "tagged_relations": relations,
        "tagged_reading": np.array(1 + roles.READINGS.index(reading)),
        "tagged_key": np.array(asked),
    }


def _are_indices(answer: Sequence[str]) -> bool:
    return all(re.fullmatch("[0-9]+", item) for item in answer)


def _fitting(piece: Piece, written: Sheet) -> list[bool]:
    """The labels that have just its objects, and of those any that share a word with it."""
    objects, said = (
        sorted(piece.objects),
        set(map(stem, label_words(f"{piece.label} {piece.text}"))),
    )
    is_same = [list(label.objects) == objects for label in written.labels]
    is_spelt = [not said.isdisjoint(label.stems) for label in written.labels]
    both = [one and other for one, other in zip(is_same, is_spelt, strict=True)]
    if objects and not any(both):
        raise LookupError(f'no label fits "{piece.text}"')
    return both

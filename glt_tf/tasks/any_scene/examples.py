"""A question as a training example: its sheet, its answer, and any tags on its words."""

import functools
import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from glt_tf.data.fields import Arrays, Field, FieldExamples
from glt_tf.data.quantities import read_ways
from glt_tf.data.question import canonical_answer
from glt_tf.tasks.any_scene import roles, sheet
from glt_tf.tasks.any_scene.language.keys import Key
from glt_tf.tasks.any_scene.language.words import label_words, question_words, split_words, stem
from glt_tf.tasks.any_scene.scene import LabelledScene
from glt_tf.tasks.any_scene.sheet import Sheet, write_sheet
from glt_tf.tasks.any_scene.tagged import Piece, Tagged

# Each word's. A role, a key and a place count from 1, and an order is three bits.
TAGS = ("role", "no_label", "key", "other_key", "relates", "order", "is_option", "start", "end")
FIELDS = sheet.INPUTS | {
    # The parts of a `head.Outcome`:
    "right_verdict": Field("float32", (4,)),
    "right_number": Field("float64"),
    "right_items": Field("float32", ("keys", "objects")),
    "right_options": Field("float32", ("words",)),
    "blur": Field("float32"),  # Above 0, training also tries readings that seem unlikely.
    # Zeros, unless the question was generated:
    "tags": Field("int32", ("words", len(TAGS))),
    "tagged_labels": Field("float32", ("words", "labels")),
    "tagged_relations": Field("float32", ("words", "relations", 2)),
    "tagged_reading": Field("int32"),
    "tagged_key": Field("int32"),
}
_ROLES = {name: index for index, name in enumerate(roles.ROLES, 1)}


def as_examples(rows: Sequence[Arrays]) -> FieldExamples:
    return FieldExamples.of(rows, FIELDS, "words")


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
    split = [split_words(piece.text) for piece in question.pieces]
    written = write_sheet(sum(split, ()), scene, question.offered)
    starts = np.cumsum([0, *map(len, split)])
    if starts[-1] != len(written.words):
        raise LookupError("some words were taken for the label that is their initials")
    keys = {key.name.lower(): place for place, key in enumerate(written.keys, 1)}
    count = len(written.words)
    tags = {name: np.zeros(count, np.int8) for name in TAGS}
    labels = np.zeros((count, len(written.labels)), np.int8)
    relations = np.zeros((count, len(written.relations), 2), np.int8)
    options = np.zeros(count, np.int8)
    for piece, (start, end) in zip(question.pieces, itertools.pairwise(starts), strict=True):
        if start == end:
            continue
        tags["role"][start:end] = _ROLES[piece.role if piece.role == roles.SILENT else roles.JOINED]
        for name, tag in _tags(piece, keys).items():
            tags[name][start] = tag
        denotes = roles.ROLES[piece.role].denotes
        if denotes in (roles.LABEL, roles.VIA):
            labels[start] = _fitting(piece, written)
            tags["no_label"][start] = not labels[start].any()
        if denotes == roles.BOUND and not written.arrays["word_numbers"][start]:
            raise LookupError(f'"{piece.text}" is no number')
        for name, is_backwards in piece.relations:
            if name in written.relations:
                relations[start, written.relations.index(name), int(is_backwards)] = 1
        options[start] = piece.is_option and (piece.text,) == question.answer
    for first, noun, last in question.definite:
        tags["start"][starts[noun]], tags["end"][starts[noun]] = starts[first] + 1, starts[last + 1]

    asked = keys[question.asked.lower()] if question.asked else 0
    reading = "majority" if question.reading == "commonest" and not asked else question.reading
    return {
        **written.arrays,
        **_tagged_outcome(question, written, written.keys[asked - 1]),
        "right_options": options,
        "tags": np.stack(list(tags.values()), axis=1),
        "tagged_labels": labels,
        "tagged_relations": relations,
        "tagged_reading": np.array(1 + roles.READINGS.index(reading)),
        "tagged_key": np.array(asked),
    }


def _tags(piece: Piece, keys: Mapping[str, int]) -> dict[str, int]:
    """Of its first word. A link that its role does not use is not taught."""
    role, is_strange = roles.ROLES[piece.role], piece.role == roles.STRANGE
    key = int(is_strange or "orders" in role.does or piece.role == "commonest")  # 1 is no key.
    if piece.key and role.denotes not in (roles.LABEL, roles.VIA):
        key = 1 + keys[piece.key.lower()]
    greater, equal, less = piece.order
    return {
        "role": _ROLES[piece.role],
        "key": key,
        "other_key": 1 + keys[piece.other_key.lower()] if piece.other_key else 0,
        "relates": is_strange or "relates" in role.does or role.denotes == roles.VIA,
        "order": 4 * greater + 2 * equal + less,
        "is_option": piece.is_option,
    }


def _tagged_outcome(question: Tagged, written: Sheet, asked: Key) -> dict[str, np.ndarray]:
    if question.reading == "decline":
        return _outcome(written, None)
    answer = question.answer
    if question.asked in roles.KEYS and question.reading in roles.LABELS:
        values = asked.column.values
        answer = tuple(values[int(x)][0] if x.isdecimal() else x for x in answer)
    if question.reading != "one" or not answer:
        return _outcome(written, answer)
    each = [_outcome(written, (item,)) for item in answer]
    return each[0] | {"right_items": np.max([x["right_items"] for x in each], axis=0)}


def _fitting(piece: Piece, written: Sheet) -> list[bool]:
    """The labels that have just its objects, and share a word with it."""
    objects = sorted(piece.objects)
    said = set(map(stem, label_words(f"{piece.label} {piece.text}")))
    fits = [list(x.objects) == objects and not said.isdisjoint(x.stems) for x in written.labels]
    if objects and not any(fits):
        raise LookupError(f'no label fits "{piece.text}"')
    return fits

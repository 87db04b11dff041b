"""Writes a question's tokens and its scene as a sheet, and says what each answer slot holds."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.tasks.any_scene import sheet
from glt_tf.tasks.any_scene.language import lexicon
from glt_tf.tasks.any_scene.language import tokens as t
from glt_tf.tasks.any_scene.language.linker import Linked
from glt_tf.tasks.any_scene.language.tokens import Token, Tokens
from glt_tf.tasks.any_scene.language.words import noun_forms
from glt_tf.tasks.any_scene.scene import Column, LabelledScene

Label = tuple[str, ...]  # an object's values under one key
_ASKING = ("what", "who", "how", "where", "why", "when")
_POLAR = ("is", "does", "has", "is there", "whether", "will")
_LARGEST = 10_000  # count or place
_BY_COUNT = (t.MORE_OF, t.MOST_OF, t.COMMONEST, t.COUNT)


class SheetVocabulary(Vocabulary):
    """Function words and placeholders. The answers come from each question's own sheet."""

    @property
    def num_answers(self) -> int:
        return sheet.SLOTS


@dataclasses.dataclass(frozen=True)
class Sheet:
    """One question, ready for the model."""

    linked: Linked
    array: np.ndarray  # [rows, sheet.SIZE]
    objects: int
    labels: dict[int, Label]  # by slot
    allowed: set[str]  # readings
    wants_one: bool  # whether the answer is one label, however many fit


class _Slots:
    """Equal texts share a slot, and a label that reads as a count has that count's."""

    def __init__(self, objects: int) -> None:
        self._objects = objects
        self._slots: dict[Label, int] = {(): 0}
        self.labels: dict[int, Label] = {}

    def of(self, label: Label) -> int:
        if (slot := self._slots.get(label)) is None:
            text = label[0] if len(label) == 1 else ""
            if text.isascii() and text.isdigit() and len(text) < 5 and text == str(int(text)):
                slot = sheet.FIRST_COUNT + int(text) if int(text) <= self._objects else None
            if slot is None:
                slot = sheet.FIRST_COUNT + self._objects + 1 + len(self.labels)
                self.labels[slot] = label
            if slot >= sheet.SLOTS:
                raise InputError("the question's keys have too many different values")
            self._slots[label] = slot
        return slot


def write_sheet(linked: Linked, scene: LabelledScene) -> Sheet:
    tokens, count = linked.tokens, scene.count
    numbers = [token.number for token in tokens if token.word == t.NUMBER]
    relations = _distinct([x.edges for x in tokens if x.edges], sheet.RELATIONS, "relations")
    keys = _distinct([x.columns[0] for x in tokens if x.columns], sheet.KEYS, "keys")
    edges = [(*pair, i, w) for i, own in enumerate(relations) for pair, w in own.items()]
    if len(edges) > sheet.MAX_EDGES:
        raise InputError(f"its relations have {len(edges):,} edges, over {sheet.MAX_EDGES:,}")
    edge_rows = -(-len(edges) // sheet.EDGES_PER_ROW)
    array = np.zeros((max(count + len(numbers), len(tokens), edge_rows), sheet.SIZE), np.float32)
    if edges:
        edges += [(0, 0, 0, 0)] * (-len(edges) % sheet.EDGES_PER_ROW)
        array[:edge_rows, sheet.EDGES] = np.reshape(edges, (edge_rows, -1))

    slots, allowed = _Slots(count), _allowed(tokens)
    array[0, sheet.ALLOWS] = [name in allowed for name in sheet.READINGS]
    array[:count, sheet.IS_OBJECT] = 1
    if "name" in allowed:
        array[:count, sheet.NAME.start] = list(map(slots.of, scene.names.values))
    for index, column in enumerate(keys):
        array[: count + len(numbers), sheet.RANKS.start + index] = column.ranks(numbers)
        if any(x.word in t.KEYS and x.columns[0] is column for x in tokens):
            array[:count, sheet.VALUES.start + index] = list(map(slots.of, column.values))

    number_row = count
    for index, token in enumerate(tokens):
        if token.word == t.NUMBER:
            array[number_row, index], number_row = 1, number_row + 1
        elif token.match is None:
            array[index, sheet.IS_OPEN] = 1
        else:
            array[:count, index] = token.match
        if token.option:
            array[index, sheet.OPTION.start + token.option - 1] = 1
            array[index, sheet.LABEL] = slots.of((token.label or token.text.removesuffix(" than"),))
        _write_operator(array[index], token, relations, keys)
    wants_one = _wants_one(tokens, scene)
    if wants_one and scene.is_photo:
        array[:count, sheet.CUES] = _cues(tokens, scene)
    return Sheet(linked, array, count, slots.labels, allowed, wants_one)


def _wants_one(tokens: Tokens, scene: LabelledScene) -> bool:
    """People who label a photograph often name one thing twice, as "boy" and "child"."""
    is_list = tokens.has("list", "all") or any(x.is_plural and x.word in t.KEYS for x in tokens)
    is_choice = any(x.option for x in tokens) and tokens.has(t.MOST)
    return is_choice or (scene.is_photo and not is_list)


def _cues(tokens: Tokens, scene: LabelledScene) -> np.ndarray:
    """Each object's size, and whether its name is new, specific, and of the right number."""
    said = {form for x in tokens if not x.option for form in noun_forms(x.text)}
    is_plural = any(x.is_plural or x.text == "are" for x in tokens[:3])
    width, height = scene.size_of_picture or (np.inf, np.inf)
    return np.array(
        [
            (
                np.sqrt(min(1, thing.box[2] * thing.box[3] / (width * height))) if thing.box else 0,
                -(thing.name in said),
                -0.5 * (thing.name in lexicon.CATEGORIES),
                0.25 * (thing.name.endswith("s") == is_plural),
            )
            for thing in scene.things
        ]
    ).reshape(-1, sheet.NUM_CUES)


def _write_operator(row: np.ndarray, token: Token, relations: list, keys: list[Column]) -> None:
    operator = row[sheet.OPERATOR]
    operator[sheet.NEGATES] = token.word in ("not", "no", "neither", "except")
    operator[sheet.RELATES] = token.edges is not None or token.word in (t.MORE, t.SAME, t.DIFFERENT)
    if token.edges:
        operator[sheet.RELATION.start + _index(relations, token.edges)] = 1
    if token.columns:
        key = _index(keys, token.columns[0])
        if token.word in t.KEYS:
            row[sheet.ASKS.start + key] = 1
        else:
            operator[sheet.KEY.start + key] = token.strength
    if token.order:
        operator[sheet.AMOUNT if token.word in _BY_COUNT else sheet.ORDER] = token.order
    operator[sheet.TALLY] = token.is_tally
    if token.word == t.MOST:
        operator[sheet.EXTREME] = 1
    if token.word in (t.COUNT, t.ORDINAL):
        number = max(-_LARGEST, min(token.number, _LARGEST))
        operator[sheet.NUMBER if token.word == t.COUNT else sheet.PLACE] = float(number)


def _allowed(tokens: Tokens) -> set[str]:
    """The readings that the wording leaves open, so that no colour can answer "how many"."""
    words = {token.word for token in tokens}
    by_count = [x for x in tokens if x.word == t.MORE_OF and not x.is_tally]
    has_number = any(x.word == t.COUNT and not x.is_tally for x in tokens)
    has_key, is_choice = not words.isdisjoint(t.KEYS), any(token.option for token in tokens)
    openings = [x.word for i, x in enumerate(tokens) if tokens.at(i - 1).word in ("", ";")]
    is_polar = any(word in _POLAR for word in openings) or "whether" in words
    is_mutual = has_key and not words.isdisjoint((t.ALIKE, t.UNLIKE))
    truths = {
        "exists": (has_number or not by_count) and not is_mutual,
        "both": t.ALSO in words and "is there" in words,
        "all": (words & {"all", t.ALSO} or _has_both_of(tokens)) and not is_mutual,
        "more": by_count and not has_number,
        "reaches": has_number and not is_mutual,
        "alike": is_mutual,
    }
    counts = {
        "count": True,
        "distinct": has_key,
        "value": t.MEASURE in words and t.KEY not in words,
    }
    choices = {"choice": is_choice, "commonest": t.COMMONEST in words or (is_choice and by_count)}
    is_offered = _offers_answers(tokens)
    labels = choices | {"name": not is_offered, "value": has_key and not is_offered}
    is_counting = "number" in words and not words & {t.MOST_OF, t.MORE_OF}
    is_counting &= "what" in words or not is_polar
    open_: Mapping[str, object]
    if is_counting or words & {"how many", "count"}:
        open_ = counts
    elif "how much" in words:
        open_ = counts | {"value": has_key}
    elif (
        words.intersection(_ASKING)
        or tokens[0].word == "whose"
        or ("list" in words and not is_polar)
    ):
        open_ = labels
    else:
        open_ = truths | choices if is_polar else truths | counts | labels
    return {"decline", *(name for name, is_open in open_.items() if is_open)}


def _has_both_of(tokens: Tokens) -> bool:
    """As in "both cups", and not in "both red and round"."""
    return tokens.has("both") and not tokens.has("and")


def _offers_answers(tokens: Tokens) -> bool:
    """Whether a pause sets the options apart, as in "What is it, a cup or a jug?"."""
    parts = itertools.groupby(tokens, lambda token: token.word == ";")
    offering = [list(part) for _, part in parts]
    return len(offering) > 1 and any(
        any(x.option for x in part) and not Tokens(part).has(*_ASKING, *_POLAR) for part in offering
    )


def _distinct(items: Sequence, limit: int, name: str) -> list:
    found = list({id(item): item for item in items}.values())
    if len(found) > limit:
        raise InputError(f"the question names {len(found)} {name}, over the limit of {limit}")
    return found


def _index(items: Sequence, item: object) -> int:
    return next(index for index, other in enumerate(items) if other is item)


def stack(arrays: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Zero-padded sheets [batch, rows, size], and how many rows each has."""
    rows = np.array([len(array) for array in arrays], np.int32)
    padded = np.zeros((len(arrays), rows.max(), sheet.SIZE), np.float32)
    for row, array in zip(padded, arrays, strict=True):
        row[: len(array)] = array
    return padded, rows

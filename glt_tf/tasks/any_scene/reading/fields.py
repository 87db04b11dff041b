"""The usual names of a scene's parts, and the checks on their values."""

import functools
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, TypeGuard

from glt_tf.core.errors import InputError
from glt_tf.data import identity
from glt_tf.data.values import as_text, as_value

Json = Mapping[Any, Any]
_JSON_TYPES = {str, int, float, bool, list, type(None)}


def _names(text: str) -> tuple[str, ...]:
    """Each group is in `plain` spelling, and in order of preference."""
    return tuple(text.replace("_", "").split())


# Of a scene.
OBJECTS = _names("objects nodes vertices detections")
LOOSE_OBJECTS = _names("object entities things instances items predictions annotations rows")
RELATIONS = _names("relations relationships relation relationship triples triplets")
EDGES = (*RELATIONS, *_names("edges links edge arcs connections"))
ABOUT_FILE = _names(
    "info meta metadata license licenses source author dataset model camera image images graph "
    "questions qas captions columns schema tags directions detection kinds keys synonyms id2label"
)
CLASS_NAMES = _names("id2label categories class_names classes names")  # by their numbers
# Of an object.
IDS = _names("id object_id obj_id node_id entity_id instance_id uid uuid idx")
NAMES = _names("name names object_name class_name category_name text_label")
CLASSES = _names("label class category object_type type kind object item")
CLASS_NUMBERS = _names("class class_id cls category_id label label_id category")
ATTRIBUTES = _names("attributes attribute attrs properties props")
SCORES = _names(
    "detection_score score confidence conf probability prob certainty likelihood det_score "
    "pred_score class_score confidence_score class_confidence detection_confidence det_conf "
    "det_confidence confs probs logit logits objectness"
)
# Of an edge.
SUBJECTS = _names(
    "subject subject_id source source_id from from_id subj sub src head start start_id start_node"
)
TARGETS = _names("object object_id target target_id to to_id obj dst dest tail end end_id end_node")
PREDICATES = _names("predicate relation relationship relation_type rel pred edge_type interaction")
EDGE_NAMES = ("name", *PREDICATES, "label", "type", "kind")


@functools.lru_cache(1 << 12)
def plain(key: object) -> str:
    """objectId, object_id and "Object ID" are one key."""
    return re.sub(r"[\s_.-]", "", str(key).lower())


@functools.lru_cache(16)
def _by_plain(keys: tuple[Any, ...]) -> Mapping[str, Any]:
    """A scene's objects mostly have the same keys."""
    return {plain(key): key for key in reversed(keys)}


class Fields:
    """A JSON object's fields by their `plain` keys. It keeps count of those not yet taken."""

    def __init__(self, given: Json) -> None:
        self.rest = dict(given)
        self._keys = _by_plain(tuple(self.rest))

    def find(self, names: Iterable[str]) -> Any:
        """The first of these keys that has a value, as the object spells it, or None."""
        for name in filter(self._keys.__contains__, names):
            if self.rest.get(self._keys[name]) is not None:
                return self._keys[name]
        return None

    def find_all(self, names: Collection[str]) -> list[Any]:
        if self._keys.keys().isdisjoint(names):
            return []
        keys = [self._keys[name] for name in names if name in self._keys]
        return [key for key in keys if self.rest.get(key) is not None]

    def has(self, names: Iterable[str]) -> bool:
        return self.find(names) is not None

    def get(self, names: Iterable[str]) -> Any:
        return None if (key := self.find(names)) is None else self.rest[key]

    def take(self, names: Iterable[str]) -> Any:
        return None if (key := self.find(names)) is None else self.rest.pop(key)

    def drop(self, names: Collection[str]) -> None:
        for name in self._keys.keys() & names:
            self.rest.pop(self._keys[name], None)


def has_any(given: object, names: Collection[str]) -> bool:
    return is_mapping(given) and not _by_plain(tuple(given)).keys().isdisjoint(names)


def is_mapping(given: object) -> TypeGuard[Json]:
    """JSON's own types are spared the check for an abstract class, which is slow."""
    return type(given) is dict or (type(given) not in _JSON_TYPES and isinstance(given, Mapping))


def is_list(given: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(given, (list, tuple))


def is_nested(given: object) -> bool:
    return isinstance(given, (list, tuple)) or is_mapping(given)


def members(given: object) -> Sequence[Any]:
    """A list's items, or a JSON object's values."""
    if is_mapping(given):
        return list(given.values())
    return given if is_list(given) else ()


def as_list(given: object) -> list[Any]:
    """One value stands for a list of it, and None for an empty one."""
    if is_list(given):
        return list(given)
    return [] if given is None else [given]


def without(given: Json, keys: Collection[object]) -> dict[Any, Any]:
    return {key: value for key, value in given.items() if key not in keys}


def as_python(given: Any) -> Any:
    """Lists for arrays, tensors and sets."""
    if isinstance(given, (set, frozenset)):
        return sorted(given, key=str)
    return given.tolist() if getattr(given, "ndim", 0) else given


def as_mapping(given: object, place: str) -> Json:
    if not is_mapping(given):
        raise InputError(f"{place} is not a JSON object")
    return given


def as_id(given: object) -> str:
    """7, 7.0 and "7" are one id."""
    if type(given) in (str, int):
        return str(given).strip()
    if isinstance(given, bool) or not isinstance(given, str | Real | Decimal):
        raise InputError(f"an id is text or a number, not {given!r:.60}")
    return identity.as_id(given)


def as_label(given: object, place: str) -> str:
    """Empty if it is missing."""
    value = as_value(given, place)
    return "" if value is None else as_text(value)


def as_number(given: Any) -> float | None:
    """Of a number, or of a table's text for one. None for anything else."""
    if given is None:
        return None
    try:
        number = float(given.replace(",", ".") if isinstance(given, str) else given)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def as_numbers(given: object, count: int, place: str) -> tuple[float, ...]:
    listed = members(as_python(given))
    numbers = tuple([number for number in map(as_number, listed) if number is not None])
    if not len(numbers) == len(listed) == count:
        raise InputError(f"{place} must be {count} finite numbers")
    return numbers


def as_share(given: object, place: str) -> float:
    number = as_number(given)
    if number is None or not 0 <= number <= 1:
        raise InputError(f"{place} is {given!s:.60}, and must be a number from 0 to 1")
    return number

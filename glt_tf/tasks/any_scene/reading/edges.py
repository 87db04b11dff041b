"""Reads a scene's relations: its lists of edges, and fields that point at other objects."""

import collections
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.data.doubts import word_list
from glt_tf.tasks.any_scene.language.words import label_words, verb_of
from glt_tf.tasks.any_scene.reading import fields as f
from glt_tf.tasks.any_scene.reading.fields import Fields, Json
from glt_tf.tasks.any_scene.reading.things import Item
from glt_tf.tasks.any_scene.scene import MAX_RELATIONS, Relation

UNNAMED = "connected to"  # what an edge without a name means
_BOOKKEEPING = {"id", "relationshipid", "relationid", "edgeid", "synsets", "key", "directed"}
_BOOKKEEPING |= {"undirected", "suid", "sharedname", "sharedinteraction", "selected", "animated"}
# What graph tools give as an edge's "type", which is no relation.
_DIRECTED = {"directed": True, "undirected": False}
_KINDS = {*_DIRECTED, "edge", "relationship", "default", "smoothstep", "straight"}
_WRAPPERS = (*f.ATTRIBUTES, "data")
_HIERARCHY = {"parent", "parents", "child", "children"}
_PREPOSITIONS = word_list(
    """on upon onto atop aboard in inside within into at near beside nearby touching alongside by
    neighboring neighbouring adjoining above over below under underneath beneath behind before with
    of to from for against around along across about through between outside among toward during"""
)
_WHEREABOUTS = {"location", "place", "container", "receptacle", "support", "surface"}
_BY_NUMBER = {"on", "in", "inside", "under", "behind", "near", "contains", "parent"}


def is_edge(given: object) -> bool:
    return f.has_any(given, f.SUBJECTS) and f.has_any(given, f.TARGETS)


def listed_edges(given: Any, key: str, is_own: bool = False) -> Iterator[Any]:
    """Each edge of a list, of edges by id, or of lists by their relation's name.

    Edges that an object lists as its own (`is_own`) have no subject.
    """
    given = f.as_python(given)
    if not f.is_nested(given):
        raise InputError(f'"{key}" is not a list')
    if not isinstance(given, Mapping):
        yield from given
    elif is_edge(given) or (is_own and f.has_any(given, ("object", "objectid", "target"))):
        yield given
    else:
        for name, value in given.items():
            if isinstance(value, Mapping):
                yield value
            elif is_own:
                yield from ({"name": name, "object": x} for x in f.as_list(value))
            else:
                for ends in f.as_list(value):
                    yield [ends[0], name, *ends[1:]] if f.is_list(ends) and ends else ends


def as_edge(given: Any) -> Any:
    """Without the field in which graph libraries keep an edge's name."""
    if f.is_list(given) and len(given) == 3 and isinstance(given[2], Mapping):
        if not f.has_any(given[2], f.IDS):
            return {"subject": given[0], "object": given[1]} | dict(given[2])
    elif f.has_any(given, _WRAPPERS):
        fields = Fields(given)
        if isinstance(fields.get(_WRAPPERS), Mapping):
            inner = dict(fields.take(_WRAPPERS))
            # Around its "data", Cytoscape keeps only how an edge is shown.
            return inner if is_edge(given.get("data")) else inner | fields.rest
    return given


def ends_of(edge: object) -> tuple[object, object]:
    if isinstance(edge, Mapping):
        fields = Fields(edge)
        return fields.get(f.SUBJECTS), fields.get(f.TARGETS)
    return (edge[0], edge[-1]) if f.is_list(edge) and edge else (None, None)


class Edges:
    """Gathers a scene's relations.

    An end is an id. Failing that, it is a name that one object has, or a place in the list.
    `is_directed` is None if the scene does not say.

    Attributes:
        relations: Those read so far.
        warnings: What the edges say that no question can use.
    """

    def __init__(self, items: Sequence[Item], min_score: float, is_directed: object) -> None:
        self.relations: list[Relation] = []
        self.warnings: dict[str, None] = {}
        self._items, self._min_score, self._is_directed = items, min_score, is_directed
        self._count = 0
        self._names: set[str] = set()
        self._is_genome = any(item.is_genome for item in items)
        self._ids = {id_: index for index, item in enumerate(items) for id_ in item.ids[1:]}
        own: dict[str, int] = {}
        for index, item in enumerate(items):
            if item.id and own.setdefault(item.id, index) != index and not self._is_genome:
                raise InputError(f'two objects have the id "{item.id}"')
        self._ids |= own
        counts = collections.Counter(item.names[0] for item in items)
        self._places = {str(index): index for index, item in enumerate(items) if not item.id}
        self._places |= {x.names[0]: n for n, x in enumerate(items) if counts[x.names[0]] == 1}
        self._places |= self._ids
        self._namesakes = collections.defaultdict(list)
        for index, item in enumerate(items):
            self._namesakes[item.names[0].casefold()].append(index)

    def _place(self, given: str) -> int | None:
        named = self._namesakes.get(given.casefold(), [])
        return self._places.get(given, named[0] if len(named) == 1 else None)

    def add(self, given: object, subject: int | None = None) -> None:
        """One edge. `subject` is the object that lists it, if any does."""
        self._count += 1
        if self._count > MAX_RELATIONS:
            raise InputError(f"the relations are over the limit of {MAX_RELATIONS:,}")
        if self._is_directed is not False and (relation := self._plain(given, subject)):
            self.relations.append(relation)
            return
        given, place = as_edge(given), f"relation {self._count - 1}"
        if f.is_list(given):
            given = self._from_list(given, place, subject is not None)
        fields = Fields(f.as_mapping(given, place))
        stated = _DIRECTED.get(str(fields.get(["type"])).lower(), self._is_directed)
        stated = False if fields.rest.get("undirected") is True else stated
        is_directed = fields.rest.get("directed", stated)
        name = _take_name(fields, place)
        if f.as_number(name) is not None:
            raise InputError(f"{place}'s name is the number {name}; give its words")
        if subject is None or fields.has(f.SUBJECTS):
            subject = self._end(fields.take(f.SUBJECTS), "subject", place)
        target = self._end(fields.take(f.TARGETS), "object", place)
        key = fields.find(f.SCORES)
        if key and f.as_share(fields.rest.pop(key), f'{place}\'s "{key}"') < self._min_score:
            return
        self._note_unread(fields, place, bool(name))
        if subject is None or target is None:
            self.warnings["Relations to objects that the scene lacks were left out."] = None
            return
        self.relations.append(Relation(subject, name or UNNAMED, target))
        self._names.add(name or UNNAMED)
        if not (name if is_directed is None else is_directed):  # "Connected to" has no direction.
            self.relations.append(Relation(target, name or UNNAMED, subject))
            if name:
                self.warnings["The graph is undirected, so each relation holds both ways."] = None

    def _plain(self, given: object, subject: int | None) -> Relation | None:
        """The commonest kind of edge, quickly: a name that was read before, and two ids."""
        if type(given) is not dict or len(given) != (3 if subject is None else 2):
            return None
        try:
            start = self._places[f.as_id(given["subject"])] if subject is None else subject
            relation = Relation(start, given["name"], self._places[f.as_id(given["object"])])
            return relation if relation.name in self._names else None
        except (KeyError, TypeError, InputError):
            return None

    def add_pointers(self) -> None:
        """A field such as `"on": "tray"` is a relation, if it names other objects."""
        holders: dict[object, list[tuple[int, Json]]] = collections.defaultdict(list)
        for index, item in enumerate(self._items):
            rest = item.fields.rest
            for group in filter(f.is_mapping, (*item.stated, rest, *rest.values())):
                for key in group:
                    holders[key].append((index, group))
        for key, groups in holders.items():
            given = ((index, x) for index, group in groups for x in f.as_list(group.get(key)))
            self._add_pointer(key, (pair for pair in given if pair[1] is not None))

    def _add_pointer(self, key: object, given: Iterable[tuple[int, object]]) -> None:
        words = label_words(str(key))
        by_number = words[-1:] in (("id",), ("ids",)) or f.plain(key) in _BY_NUMBER
        words = tuple(word for word in words if word not in ("is", "id", "ids"))
        is_vague = not _HIERARCHY.isdisjoint(words) or f.plain(key) in _WHEREABOUTS
        if not (is_vague or is_relation(words)):
            return
        values = list(given)
        found = [(index, self._pointed_at(value, index, by_number)) for index, value in values]
        pairs = [(index, other) for index, other in found if other is not None]
        has_ids = any(self._is_id(value) for _, value in values)
        if f.plain(key) in _BY_NUMBER - _HIERARCHY:
            for (_, value), (_, other) in zip(values, found, strict=True):
                if other is None:
                    self._refuse_shared_name(key, value)
        are_enough = 2 * len(pairs) > len(found) or (pairs and f.plain(key) in _BY_NUMBER)
        if not has_ids and (not are_enough or f.plain(key) in _WHEREABOUTS):
            return
        if not is_vague:
            name = UNNAMED if f.plain(key) in f.EDGES else " ".join(words)
            self.relations += [Relation(index, name, other) for index, other in pairs]
            unmatched = {index for index, other in found if other is None}
            for index, item in enumerate(self._items):
                if index not in unmatched:
                    item.remove(key)
        elif any(key in item.fields.rest for item in self._items):
            raise InputError(
                f'"{key}" points at other objects, and does not say how they are related; '
                'call it "on", "in", "contains" or the like, or list it under "relations"'
            )

    def _refuse_shared_name(self, key: object, given: object) -> None:
        if len(self._namesakes.get(str(given).casefold(), ())) > 1:
            raise InputError(f'"{key}" points at "{given}", of which there are several; use ids')

    def _is_id(self, given: object) -> bool:
        """Whether it could be nothing else, as a number or a name could."""
        if not (isinstance(given, str) and given in self._ids and f.as_number(given) is None):
            return False
        return label_words(given) != label_words(self._items[self._ids[given]].names[0])

    def _pointed_at(self, given: object, holder: int, by_number: bool) -> int | None:
        if isinstance(given, bool) or f.is_nested(given):
            return None
        if f.as_number(given) is None:
            other = self._place(given) if isinstance(given, str) else None
        else:
            other = self._ids.get(f.as_id(given)) if by_number else None
        return None if other == holder else other

    def _from_list(self, given: Sequence[Any], place: str, is_own: bool) -> Json:
        """The name is in the middle, or else last."""
        if len(given) == 2:
            return dict(zip(("name" if is_own else "subject", "object"), given, strict=True))
        if len(given) == 3 or (len(given) == 4 and not isinstance(given[3], str)):
            is_end = [not f.is_nested(x) and str(x) in self._places for x in given[1:3]]
            order = ("object", "name") if is_end == [True, False] else ("name", "object")
            return dict(zip(("subject", *order, "score"), given, strict=False))
        raise InputError(f"{place} has {len(given)} parts; give its subject, name and object")

    def _end(self, given: object, role: str, place: str) -> int | None:
        """None only in Visual Genome, which has edges to objects that it left out."""
        if isinstance(given, Mapping):
            given = Fields(given).get((*f.IDS, *f.NAMES, "label"))
        if given is None:
            raise InputError(f'{place} has no "{role}"')
        index = self._place(f.as_id(given))
        if index is None and not self._is_genome:
            raise InputError(f'{place}\'s {role} "{given}" is not the id of an object')
        return index

    def _note_unread(self, fields: Fields, place: str, is_named: bool) -> None:
        """Text may be the name that an edge lacks, and a flag may deny the edge."""
        for key, value in fields.rest.items():
            if value is None or f.plain(key) in _BOOKKEEPING:
                continue
            if not is_named and isinstance(value, str) and f.as_number(value) is None:
                raise InputError(f'{place} has no "name"; if "{key}" is that, call it so')
            if isinstance(value, bool):
                raise InputError(f'{place}\'s "{key}" is not read; list only relations that hold')
            self.warnings[f'The relations\' "{key}" is not read.'] = None


def _take_name(fields: Fields, place: str) -> str:
    """Of several fields, the first that reads as a relation, or else has no digit, as an id has."""
    keys = fields.find_all(f.EDGE_NAMES)
    names = {key: f.as_label(fields.rest[key], f"{place}'s name") for key in keys}
    for key in [x for x in keys if f.plain(x) == "type" and names[x].lower() in _KINDS]:
        del names[key], fields.rest[key]
    if not names:  # NetworkX's parallel edges have a key.
        given = fields.get(["key"])
        return given if isinstance(given, str) and re.fullmatch(r"[A-Za-z_ ]{2,}", given) else ""

    def doubt(key: object) -> tuple[bool, bool]:
        is_likely = f.plain(key) in f.PREDICATES or is_relation(label_words(names[key]))
        return any(map(str.isdigit, names[key])), not is_likely

    key = min(names, key=doubt) if len(names) > 1 else next(iter(names))
    del fields.rest[key]
    return names[key]


def is_relation(words: tuple[str, ...]) -> bool:
    """As "on", "supported by" and "contains" are, but not "owner"."""
    if words and words[-1] in _PREPOSITIONS:
        return True
    return len(words) == 1 and words[0].endswith(("s", "ing")) and bool(verb_of(words[0]))

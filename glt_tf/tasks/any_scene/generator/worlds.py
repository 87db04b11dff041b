"""Invents a world from written/domains.toml: a scene's record, and the words for all in it."""

import dataclasses
import functools
import re
from typing import Any

from glt_tf.tasks.any_scene.generator import english
from glt_tf.tasks.any_scene.generator.columns import (
    NONSENSE,
    Column,
    built_in,
    invent_column,
    labels,
    plain_entry,
)
from glt_tf.tasks.any_scene.generator.english import Dice, Entry, listed, split, written
from glt_tf.tasks.any_scene.generator.links import Link, as_key, invent_link, made_up_entry
from glt_tf.tasks.any_scene.roles import NEXT, ROW

_MAX_KEYS, _MAX_WIDE_KEYS, _MAX_RELATIONS = 9, 18, 5
_BEYOND = ("Over", "Under")


@dataclasses.dataclass(eq=False)
class Group:
    """Objects that have the same keys and relations, such as a shop's products.

    Attributes:
        generic: Nouns for them that the scene does not have.
        keys: Their columns, by each of `wordings.KEY_KINDS`.
        links: Their relations, by each of `wordings.LINK_KINDS`.
        unused: Names that they might have had.
        facts: What wordings may ask of them.
    """

    entry: Entry
    members: list[int]
    generic: tuple[str, ...] = ()
    columns: list[Column] = dataclasses.field(default_factory=list)
    keys: dict[str, list[Column]] = dataclasses.field(default_factory=dict)
    links: dict[str, list[Link]] = dataclasses.field(default_factory=dict)
    unused: list[str] = dataclasses.field(default_factory=list)
    facts: frozenset[str] = frozenset()


class World:
    """Call `add_groups`, add anything else, and then call `settle`."""

    def __init__(self, dice: Dice, family: str) -> None:
        self.dice, self.family = dice, family
        self.is_real = family in ("records", "table", "database")
        self.style = dice.pick(("snake", "snake", "snake", "camel", "plain", "title"))
        if family == "table" or not self.is_real:
            self.style = "title" if family == "table" and dice.chance(0.8) else "plain"
        self.objects: list[dict[str, Any]] = []
        self.extra: dict[str, Any] = {}  # the record's other parts
        self.groups: list[Group] = []
        self.group_of: list[Group] = []
        self.columns: dict[str, Column] = {}
        self.links: list[Link] = []
        self.titles: dict[int, str] = {}
        self.entity: Column | None = None  # the column that a table's rows are known by
        self.said: dict[str, list[str]] = {}  # the ways to say each name and title
        self.kinds: dict[str, list[str]] = {}
        self.named: dict[str, frozenset[int]] = {}
        self.fitting: dict[str, list[Link]] = {}  # the relations that each word follows
        self.everything: frozenset[int] = frozenset()
        self._by_entry: dict[str, Link] = {}

    def add_groups(self, entries: list[Entry], sizes: list[int], is_wide: bool = False) -> None:
        """Entries beyond the sizes have no objects, and relations to them become text keys."""
        dice = self.dice
        for entry, size in zip(entries, sizes, strict=False):
            group = Group(entry, list(range(len(self.objects), len(self.objects) + size)))
            group.generic = split(entry.get("generic", ""))
            self.groups.append(group)
            self.group_of += [group] * size
            (self._add_rows if self.family == "table" else self._add_objects)(group)
        self.columns[ROW] = built_in("row", ROW)
        self.columns[ROW].numbers = {index: index for index in range(len(self.objects))}
        wanted: dict[str, list[Group]] = {}
        is_sparse = self.is_real and not is_wide
        for at, group in enumerate(self.groups):
            names = group.entry.get("keys", "").split()
            share = _MAX_KEYS - 1 if len(self.groups) == 1 else 3 if at else 6
            kept = dice.some(names, share - dice.randint(0, 2)) if is_sparse else names[:]
            kept += [written("keys")[name].get("against") for name in kept]
            for name in dict.fromkeys(names):
                if name in kept:
                    wanted.setdefault(name, []).append(group)
        for name, groups in list(wanted.items())[: _MAX_WIDE_KEYS if is_wide else _MAX_KEYS]:
            is_plain = self.is_real and dice.chance(NONSENSE + 0.07)
            entry = plain_entry(dice, dice.chance(0.6)) if is_plain else written("keys")[name]
            self.add_key(entry, groups)
        for group in self.groups:
            for text in group.entry.get("links", "").split():
                name, at = text.split(":")
                if int(at) < len(self.groups):
                    self._add_edges(name, group, self.groups[int(at)])
                elif "titles" in (far := entries[int(at)]):
                    self.add_key(as_key(written("relations")[name], far), [group])
        self._add_flags(dice.randint(12, 20) - len(self.columns) if is_wide else 0)

    def _add_flags(self, count: int) -> None:
        """Any at all, if they have no word in common with what is here."""
        flags = [x for x in written("keys").values() if x.get("type") == "flag"]
        taken = english.stems([*self.said, *(link.name for link in self.links)])
        taken = taken.union(*(english.stems_of(x.entry) for x in self.columns.values()))
        for entry in self.dice.some(flags, max(0, min(count, 8))):
            if taken.isdisjoint(own := english.stems_of(entry)):
                self.add_key(entry, [self.dice.pick(self.groups[:1] + self.groups)])
                taken |= own

    def _add_objects(self, group: Group) -> None:
        dice, entry = self.dice, group.entry
        nonsense = NONSENSE if self.is_real else 0.03 * (self.family == "photo")
        found = labels(dice, entry["names"], dice.randint(3, 5), nonsense)
        group.unused = found.pop()[:1] if len(found) > 3 else []
        kind = entry["kind"].split("/") if "kind" in entry else []
        if self.is_real and kind and (self.family == "database" or dice.chance(0.2)):
            values = {"values": entry["names"], "marks": "noun", "noun": "type|kind"}
            self.add_key({"type": "text", "spelt": "type|category|kind"} | values, [group])
            found, kind, group.unused = [kind], [], []
        form = dice.pick(listed("ids")) if self.is_real else "o{n}"
        start = 1 + (dice.pick((0, 0, 100, 2040)) if self.is_real else 0)
        is_joined = self.style == "snake" and self.family == "records" and dice.chance(0.4)
        for index in group.members:
            said = dice.pick(found)
            name = said[0].replace(" ", "_") if is_joined else said[0]
            self.said[name] = said
            parts = {"w": said[0].split()[-1], "c": name[0], "C": name.replace(" ", "")[:3].upper()}
            own = form.format(n=start + index, **parts)
            self.objects.append({"id": own, "name": name, "attributes": {}})
        if kind and (self.family == "photo" or dice.chance(0.6)):
            names = [self.objects[index]["name"] for index in group.members]
            self.kinds[kind[0]] = list(dict.fromkeys([*self.kinds.get(kind[0], ()), *names]))
            self.said[kind[0]] = kind
        elif kind and "person" not in entry.get("marks", ""):
            group.generic += (kind[0],) * 2
        if "titles" in entry and (self.family != "records" or dice.chance(0.85)):
            self._add_titles(group, nonsense)

    def _add_titles(self, group: Group, nonsense: float) -> None:
        found = labels(self.dice, group.entry["titles"], len(group.members), nonsense)
        taken = {text.lower() for text in self.said}
        key = self.dice.pick(split(group.entry.get("title", "name|name|name|label|display_name")))
        found = [said for said in found if said[0].lower() not in taken]
        for index, said in zip(group.members, found, strict=False):
            own, self.titles[index], self.said[said[0]] = self.objects[index], said[0], said
            if self.family == "database":
                self.kinds.setdefault(own["name"], []).append(said[0])
                own["name"] = said[0]
            else:
                own["attributes"][key] = said[0]

    def _add_rows(self, group: Group) -> None:
        entry = group.entry
        nouns = entry.get("kind", split(entry["names"])[0]).split("/")
        self.objects = [{"id": f"r{i + 1}", "name": "row", "attributes": {}} for i in group.members]
        spelt = entry.get("column", f"{nouns[0]}|{nouns[0]}|name|{nouns[0]} name")
        own = {"type": "text", "marks": "unique", "spelt": spelt, "values": entry["titles"]}
        self.entity = self.add_key(own, [group])
        assert self.entity
        group.columns.clear()
        self.entity.fields["Noun"] = (nouns[0], *nouns)
        self.titles = {index: texts[0] for index, texts in self.entity.texts.items()}
        self.said |= self.entity.said
        group.generic = (*group.generic * 3, "row", "entry")

    def add_key(self, entry: Entry, groups: list[Group]) -> Column | None:
        dice = self.dice
        has_gaps = self.is_real and "unique" not in entry.get("marks", "") and dice.chance(0.1)
        share = 0.65 if self.family == "photo" else 0.85 if has_gaps else 1
        owners = [index for group in groups for index in group.members if dice.chance(share)]
        column = invent_column(dice, entry, owners, self.style)
        if not column.texts or column.key.lower() in map(str.lower, self.columns):
            return None
        rivals = [other for group in groups for other in group.columns]
        for name, words in list(column.fields.items()):  # A word means only the first of its keys.
            alike = ("More", "Less") if name in ("More", "Less") else (name,)
            taken = {word for x in rivals for field in alike for word in x.fields.get(field, ())}
            column.fields[name] = tuple(word for word in words if word not in taken)
            if not column.fields[name]:
                del column.fields[name]
        if "Noun" not in column.fields and column.type != "flag":
            return None
        self.columns[column.key] = column
        for group in groups:
            group.columns.append(column)
        return column

    def add_link(self, name: str, groups: list[Group], kind: str = "relation") -> Link:
        """A relation among all of those groups' objects, as yet without edges."""
        link = invent_link(self.dice, written("relations")[name], "plain")
        self.links += [link, link.converse]
        for end in (link, link.converse):
            end.targets = [index for group in groups for index in group.members]
            for group in groups if end is link or "one_way" not in link.marks else ():
                group.links.setdefault(kind, []).append(end)
        return link

    def _add_edges(self, name: str, group: Group, other: Group) -> None:
        dice, entry = self.dice, written("relations")[name]
        if not (link := self._by_entry.get(name)):
            entry = made_up_entry(dice) if self.is_real and dice.chance(NONSENSE) else entry
            style = "upper" if self.is_real and dice.chance(0.05) else self.style
            link = invent_link(dice, entry, "plain" if style == "title" else style)
            limit = _MAX_RELATIONS if self.is_real else _MAX_RELATIONS - 1
            if len(self.links) >= 2 * limit or any(x.name == link.name for x in self.links):
                return
            self._by_entry[name] = link
            self.links += [link, link.converse]
        for end, own, far in ((link, group, other), (link.converse, other, group)):
            end.targets += far.members
            for kind in ["relation", "back"] + ["via"] * ("via" in end.marks):
                own.links.setdefault(kind, []).append(end)
        share = 0.6 if group is other or self.family == "photo" else 0.9
        share = 0 if dice.chance(0.02) else share
        for index in group.members:
            count = dice.pick((1, 1, 2, 3)) if "many" in link.marks else 1
            ends = [x for x in other.members if x < index or group is not other]
            if dice.chance(share):
                pairs = [(index, end) for end in dice.some(ends, count)]
                link.add(pairs + [x[::-1] for x in pairs if "mutual" in link.marks])

    def add_rows(self) -> None:
        """Lets questions go by the objects' order."""
        self.groups[0].columns.append(self.columns[ROW])
        link = self.add_link(NEXT, self.groups, "next")
        link.add((index + 1, index) for index in range(len(self.objects) - 1))

    def settle(self) -> None:
        self.everything = frozenset(range(len(self.objects)))
        names = [own["name"] for own in self.objects]
        for name, under in ({name: [name] for name in names} | self.kinds).items():
            self.named[name] = frozenset(i for i, x in enumerate(names) if x in under or x == name)
        for link in self.links:
            link.name = link.name if link.edges else ""
            for field, words in link.fields.items():
                for word in dict.fromkeys(words) if not field.startswith("Back") else ():
                    self.fitting.setdefault(word, []).append(link)
        for group in self.groups:
            self._settle_group(group)

    def _settle_group(self, group: Group) -> None:
        measures = [x.entry.get("unit", x.type.replace("year", "date")) for x in group.columns]
        for column, measure in zip(group.columns, measures, strict=True):
            column.marks |= {"sole"} if measures.count(measure) == 1 else set()
            entry = written("keys").get(column.entry.get("against", ""))
            others = [x for x in group.columns if x.entry is entry and x.unit == column.unit]
            if not others and "Count" in column.fields and self.dice.chance(0.4):
                others = [x for x in group.columns if "Count" in x.fields and x is not column]
                column.fields = {x: y for x, y in column.fields.items() if x not in _BEYOND}
            for other in others[:1]:
                column.against = other
                column.fields["Other"] = other.fields.get("Count", other.fields["Noun"])
                column.marks |= {"rivalled"} if "Count" in other.fields else {"limited"}
            for kind in column.kinds:
                group.keys.setdefault(kind, []).append(column)
        facts = {self.family, *group.keys, *group.links, *group.entry.get("marks", "").split()}
        names = {self.objects[index]["name"] for index in group.members}
        holds = {
            "real": self.is_real,
            "surroundings": any("ambient" in column.marks for column in group.columns),
            "titled": any(index in self.titles for index in group.members),
            "adjective": bool(facts & {"quality", "via"}),
            "classes": self.family == "photo" or (len(names) > 1 and self.family != "database"),
            "kinded": any(names.intersection(under) for under in self.kinds.values()),
        }
        group.facts = frozenset(facts | {fact for fact, is_so in holds.items() if is_so})

    @functools.cached_property
    def label_words(self) -> frozenset[str]:
        """Those of every name, title and text value, and of their synonyms."""
        said = [self.said, *(column.said for column in self.columns.values())]
        text = " ".join(word for own in said for words in own.values() for word in words)
        return frozenset(re.findall(r"[a-z0-9]+", text.lower()))

    @functools.cached_property
    def stems(self) -> frozenset[str]:
        """Those of every word that means anything here."""
        parts: list[Column | Link] = [*self.columns.values(), *self.links]
        words = [word for part in parts for own in part.fields.values() for word in own]
        return english.stems([*words, *self.label_words, *self.columns])

    def record(self) -> dict[str, Any]:
        for column in self.columns.values():
            for index, value in column.stored.items():
                self.objects[index]["attributes"][column.key] = value
        if self.family == "photo":
            for own in self.objects:
                own["attributes"] = list(dict.fromkeys(own["attributes"].values()))
            keys = {x.key: list(x.said) for x in self.columns.values() if x.stored}
            self.extra |= {"photograph": True, "keys": keys}
        ids = [own["id"] for own in self.objects]
        relations = [
            {"subject": ids[one], "name": link.name, "object": ids[other]}
            for link in self.links
            if not link.is_backwards and not link.name.startswith("<")
            for one, others in link.edges.items()
            for other in others
        ]
        kinds = {"kinds": self.kinds} if self.kinds else {}
        return {"objects": self.objects, "relations": relations} | kinds | self.extra

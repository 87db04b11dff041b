"""The one rule that joins a question to its scene, picture or row of features."""

import collections
import contextlib
import dataclasses
import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Self

from glt_tf.core.errors import InputError
from glt_tf.data.formats.format import NoRecordsError, Record, find_format, has_known_suffix
from glt_tf.data.formats.records import read_image_index, read_records, record_files
from glt_tf.data.formats.table import TableFormat

UNNAMED = ""  # the key of a question that does not say what it is about
ID_FIELDS = ("id", "image_id", "scene_id")
NAME_FIELDS = ("image_filename", "image", "file_name", "image_name", "image_path")
_QUESTION_KEYS = ("scene", "image_index", *ID_FIELDS[1:])  # A question's "id" is its own.
_IDENTIFYING = re.compile(
    r"(image|img|picture|photo|scene)(s|_?(i[dn]\w*|no|num\w*|file\w*|name|path|url))?"
)
_MAX_INDEX = 10_000_000  # A larger number in a name is more likely a date.
_NUMBER = re.compile(r"[0-9]{1,18}")
_NUMBERED = re.compile(r"(.*?)([0-9]{1,18})")
_CLEVR_NAME = re.compile(r"CLEVR_([A-Za-z]+)_[0-9]+")
_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?([ab]?)(?![a-z])")

Key = int | str  # a number is an `image_index`, and text is an id


class NumericId(int):
    """An id that is written as a number, and is no `image_index`."""


class _InSplit(int):
    """An `image_index` whose question says which split it counts in."""

    split: str

    def __new__(cls, index: int, split: str = "") -> Self:
        own = super().__new__(cls, index)
        own.split = split
        return own


@dataclasses.dataclass(frozen=True, slots=True)
class Entry:
    """What a source says about one of its scenes."""

    index: int | None = None
    ids: tuple[str, ...] = ()
    name: str | None = None  # its picture's, perhaps with folders
    split: str | None = None

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> "Entry":
        """Raises `InputError` for an `image_index` that is no number."""
        fields = {_plain(name): value for name, value in fields.items()}
        index = None if fields.get("image_index") is None else read_image_index(fields)
        ids = tuple(as_id(fields[x]) for x in ID_FIELDS if _is_id(fields.get(x)))
        split = fields.get("split")
        return cls(index, ids, _name_in(fields), split if isinstance(split, str) else None)


def as_id(value: object) -> str:
    """7, 7.0 and "7" are one id."""
    return value.strip() if isinstance(value, str) else str(value).removesuffix(".0")


def read_identity(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A question's `image_index` and `image_filename`, from whichever fields its record has."""
    given = {_plain(name): value for name, value in fields.items() if value is not None}
    field = next((name for name in _QUESTION_KEYS if name in given), None)
    name, value = _name_in(given), given.get(field or "")
    if field is None and (others := [x for x in given if _IDENTIFYING.fullmatch(x)]) and not name:
        raise InputError(
            f'"{others[0]}" is not read; name the scene by image_index, image_id or image'
        )
    key: Key = UNNAMED
    if field == "image_index" and not re.search(r"[^\W\d]", str(value).removesuffix(".0")):
        key = read_image_index(given)
    elif field and not _is_id(value):
        raise InputError(f"{field} is {value!r:.40}, but an id is text or a number")
    elif field:
        key = NumericId(value) if type(value) is int else as_id(value)
    if isinstance(split := given.get("split"), str) and not name:
        key = _InSplit(key, split) if type(key) is int else key
    return {"image_index": key, "image_filename": name}


def names_its_scene(fields: Mapping[str, Any]) -> bool:
    """Whether a question's record has an index or an id for its scene."""
    return any(_plain(name) in _QUESTION_KEYS for name in fields)


@functools.lru_cache(1024)
def _plain(field: str) -> str:
    """imageId and "Image ID" are image_id."""
    return re.sub(r"^(image|scene|file)[ _-]?(?=[a-z]{2})", r"\1_", field.lower())


def read_scene_records(path: Path) -> Iterator[Record]:
    """Of a file, a folder or a zip. Among several files, one with one scene gives it its name."""
    files = record_files(path)
    if files == [path]:
        yield from read_records(path, "scene", marker="objects")
        return
    count, is_named_by_file = 0, path.is_dir() or len(files) > 1
    for file in (file for file in files if not isinstance(find_format(file), TableFormat)):
        with contextlib.suppress(NoRecordsError):
            records = list(read_records(file, "scene", marker="objects"))
            if is_named_by_file and len(records) == 1 and not _name_in(records[0].fields):
                records[0].fields["file_name"] = file.name.removesuffix(".gz")
            count += len(records)
            yield from records
    if not count:
        raise InputError(f"{path}: holds no files of scenes")


def stem_of(name: str) -> str:
    """Without folders or suffix, so that a JPEG copy is found under its PNG's name."""
    return _as_path(name).stem


def number_in(name: str) -> int | None:
    """The number that ends a file's name."""
    found = _NUMBERED.fullmatch(stem_of(name))
    return int(found[2]) if found and int(found[2]) < _MAX_INDEX else None


class Match(NamedTuple):
    place: int  # among the entries
    warnings: tuple[str, ...] = ()


class Catalog:
    """Finds an entry by its picture's name, or else by its index or id.

    Where the entries have names alone, an index is the number that ends a name.

    Args:
        path: The source, for messages. Its name may say which split it holds.
        entries: In the source's order.
        noun: What an entry is, for messages.
        by_name: Whether the entries are the pictures themselves, so that one with another name
            cannot be meant.
    """

    def __init__(self, path: Path, entries: Sequence[Entry], noun: str, by_name: bool = False):
        self._path, self._entries, self._noun, self._by_name = path, entries, noun, by_name
        self._stems = _places([_key_of(x.name)] if x.name else [] for x in entries)
        self._ids = _places(entry.ids for entry in entries)
        self._has_numeric_ids = any(map(str.isdecimal, self._ids))
        indices = [number_in(x.name) if x.name else None for x in entries]
        self._from_names = not self._ids and all(x.index is None for x in entries)
        if not self._from_names:
            indices = [entry.index for entry in entries]
        self._indices = _places([] if index is None else [str(index)] for index in indices)
        folder = path.parent.name if _SPLIT.fullmatch(path.parent.name.lower()) else ""
        self._own_splits = _splits(path.name) or _splits(folder)
        self._series = collections.Counter(_series(x.name) for x in entries if x.name)

    def find(self, key: Key, name: str | None = None) -> Match:
        """Raises `InputError` unless exactly one entry fits."""
        if name and (named := self._named(name)):
            match = self._by_its_name(named, key, name)
        elif name and (self._by_name or (key == UNNAMED and self._stems)):
            raise InputError(f"{self._path} has no {self._noun}s for {name}")
        else:
            match = self._by_key(key)
            if name:
                doubts = self._check_picture(self._entries[match.place], key, name)
                match = Match(match.place, (*match.warnings, *doubts))
        split = key.split if isinstance(key, _InSplit) else ""
        doubt = self._other_split(self._entries[match.place], name, split)
        if doubt and name:
            raise InputError(f"the {doubt}")
        # A user may have split the questions, and not the scenes.
        return Match(match.place, (*match.warnings, f"The {doubt}.")) if doubt else match

    def identity(self, place: int) -> tuple[Key, str | None]:
        """What finds this entry."""
        entry = self._entries[place]
        unnumbered = next(iter(entry.ids), UNNAMED if entry.name else place)
        return unnumbered if entry.index is None else entry.index, entry.name

    def _check_picture(self, entry: Entry, key: Key, name: str) -> tuple[str, ...]:
        """Refuses an entry that is of another picture than `name`, and warns if that is unsure."""
        if entry.name:
            said = f"question is about {name}, but {self._path} has {entry.name} there"
            if has_known_suffix(Path(entry.name)):  # a scene file's own name
                return (f"The {said}.",)
            if not _is_renamed(name, entry.name):
                raise InputError(f"the {said}")
        elif key == UNNAMED:
            numbers = {int(x) for x in (*entry.ids, str(entry.index)) if _NUMBER.fullmatch(x)}
            number = number_in(name)
            if numbers and _NUMBER.fullmatch(stem_of(name)) and int(stem_of(name)) not in numbers:
                raise InputError(f"{self._path} has no {self._noun}s for {name}")
            if number not in numbers:
                return (f"The question is about {name}, and {self._path} names no picture.",)
        return ()

    def _by_its_name(self, named: list[int], key: Key, name: str) -> Match:
        keyed = self._keyed(key)
        place = self._one([x for x in named if x in keyed] or named, name)
        own = self._entries[place]
        if not _shared_ending(name, own.name or "")[0] and "/" in name and "/" in (own.name or ""):
            said = f"The question is about {name}, but {self._path} has {own.name}."
            return Match(place, (said,))
        is_keyed = keyed or (own.ids if _is_an_id(key) else own.index is not None)
        if key == UNNAMED or place in keyed or not is_keyed:
            return Match(place)
        other = f"that is {self._entries[keyed[0]].name}" if keyed else "that is not its own"
        said = f"The question gives {name} {_describe(key)}, but in {self._path} {other}"
        return Match(place, (f"{said}; the name was used.",))

    def _named(self, name: str) -> list[int]:
        """Of those with this stem, the ones whose folders and suffix agree furthest."""
        places = self._stems.get(_key_of(name)) or self._ids.get(name) or []
        places = places or self._ids.get(stem_of(name)) or []
        if len(places) < 2:
            return places
        shared = [_shared_ending(name, self._entries[place].name or "") for place in places]
        return [place for place, own in zip(places, shared, strict=True) if own == max(shared)]

    def _keyed(self, key: Key) -> list[int]:
        text = str(key)
        number = str(int(text)) if text.isdecimal() and len(text) < 19 else text
        if not _is_an_id(key):
            return (self._indices or self._ids).get(text, [])
        if text not in self._ids and re.fullmatch(r"[0-9]+\.0", text):
            return self._keyed(text.removesuffix(".0"))  # as pandas writes a column with a gap
        by_id = self._ids.get(text) or (self._named(text) if text else [])
        return by_id or ([] if self._has_numeric_ids else self._indices.get(number, []))

    def _by_key(self, key: Key) -> Match:
        count = len(self._entries)
        if key == UNNAMED:
            if count == 1:
                return Match(0)
            raise InputError(
                f"{self._path} has {count:,} {self._noun}s; name one by image_index, id or "
                f"image_filename, such as {self._some()}"
            )
        if places := self._keyed(key):
            place = self._one(places, _describe(key))
            return Match(place, self._doubts(key, self._entries[place]))
        has_numbers = self._indices or self._has_numeric_ids
        if not has_numbers and _NUMBER.fullmatch(str(key)) and int(key) < count:
            entry = self._entries[int(key)]
            own = entry.name or next(iter(entry.ids), f"{self._noun} {int(key) + 1}")
            said = f"{self._path} does not number its {self._noun}s, so {_describe(key)} was taken"
            warning = f"{said} to be {own}, by its place in order."
            return Match(int(key), (warning,) if count > 1 else ())
        raise InputError(
            f"{self._path} has no {self._noun}s for {_describe(key)}; it has {self._some()}"
        )

    def _doubts(self, key: Key, entry: Entry) -> tuple[str, ...]:
        """A number means little in a name that is unlike most of the others."""
        if not (self._from_names and entry.name) or _key_of(str(key)) == _key_of(entry.name):
            return ()
        if 2 * self._series[_series(entry.name)] > len(self._entries):
            return ()
        return (f"{_describe(key)} was taken to be {entry.name}, whose name is unlike the rest.",)

    def _other_split(self, entry: Entry, name: str | None, split: str) -> str | None:
        """What an entry says of itself counts before what the source's path says."""
        asked = _splits_of(name) if name else _splits(split)
        held = _splits_of(entry.name or "") or _splits(entry.split or "")
        held = held or (self._own_splits if not (name and entry.name) or "/" in name else set())
        agrees = any(a.startswith(b) or b.startswith(a) for a in asked for b in held)
        if asked and held and not agrees:
            has = f"has {entry.name}, of" if entry.name else "is of"
            said = f"question is about {name or f'the {split} split'}, but {self._path} {has}"
            return f"{said} the {' and '.join(sorted(held))} split"
        return None

    def _one(self, places: Sequence[int], wanted: str) -> int:
        if len(places) > 1:
            names = [name for place in places[:2] if (name := self._entries[place].name)]
            which = f": {' and '.join(names)}" if len(set(names)) > 1 else ""
            raise InputError(f"{self._path} has {len(places)} {self._noun}s for {wanted}{which}")
        return places[0]

    def _some(self) -> str:
        known = [(*x.ids, x.index, x.name, place) for place, x in enumerate(self._entries[:4])]
        names = [str(next(x for x in own if x is not None)) for own in known]
        return ", ".join(names if len(names) <= 3 else [*names[:3], "..."])


def _is_id(value: object) -> bool:
    return type(value) in (str, int, float, Decimal)


def _is_an_id(key: Key) -> bool:
    return isinstance(key, str | NumericId)


def _describe(key: Key) -> str:
    return f'the id "{key}"' if _is_an_id(key) else f"image_index {key}"


def _name_in(fields: Mapping[str, Any]) -> str | None:
    names = (fields.get(field) for field in (*NAME_FIELDS, "images"))
    names = (name[0] if isinstance(name, list) and len(name) == 1 else name for name in names)
    return next((name.strip() for name in names if isinstance(name, str) and name.strip()), None)


def _as_path(name: str) -> PurePosixPath:
    return PurePosixPath(name.strip().strip('"').replace("\\", "/"))


def _key_of(name: str) -> str:
    """A name such as "frame.12" has no suffix to lose."""
    path = _as_path(name)
    has_suffix = path.suffix[1:].isalpha()
    return (path.stem if has_suffix else path.name).casefold()


def _is_renamed(one: str, other: str) -> bool:
    """Whether one name only adds a prefix to the other's number, as COCO's of 2014 do."""
    short, long = sorted(map(stem_of, (one, other)), key=len)
    numbered = _NUMBERED.fullmatch(long)
    return bool(numbered and _NUMBER.fullmatch(short) and int(numbered[2]) == int(short))


def _series(name: str) -> str:
    return stem_of(name).rstrip("0123456789")


def _shared_ending(one: str, other: str) -> tuple[int, bool]:
    """How many folders two names of one picture share, and whether they are spelt alike."""
    first, second = _as_path(one), _as_path(other)
    pairs = zip(first.parent.parts[::-1], second.parent.parts[::-1], strict=False)
    agree = [mine == theirs for mine, theirs in pairs]
    return [*agree, False].index(False), first.name == second.name


def _splits(text: str) -> set[str]:
    return {"".join(found) for found in _SPLIT.findall(text.lower())}


def _splits_of(name: str) -> set[str]:
    """By CLEVR's naming, or else by the picture's folders."""
    named = _CLEVR_NAME.fullmatch(stem_of(name))
    return {named[1].lower()} if named else _splits(str(_as_path(name).parent))


def _places(keys: Iterable[Iterable[str]]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, own in enumerate(keys):
        for key in set(own):
            places.setdefault(key, []).append(place)
    return places

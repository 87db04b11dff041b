"""What a file format supplies, and the list of formats."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from glt_tf.core.errors import InputError
from glt_tf.core.reading import format_of
from glt_tf.core.registry import Registry


class NoRecordsError(InputError):
    """A readable file that holds none of the records asked for."""


class Record(NamedTuple):
    place: str  # the file, and the line or position in it
    fields: dict[str, Any]
    problem: str | None = None  # why `fields` is empty


def as_record(place: str, value: object) -> Record:
    if isinstance(value, Mapping):
        return Record(place, dict(value))
    return Record(place, {}, f"must be a JSON object or a dict, not {type(value).__name__}")


class Format:
    """A way to store records. Each subclass is listed in `FORMATS`.

    Attributes:
        suffixes: Those of its files, in lower case. A folder stands for the files that have them.
    """

    suffixes: ClassVar[tuple[str, ...]] = ()

    def recognises(self, path: Path) -> bool:
        return format_of(path) in self.suffixes

    def records(self, path: Path, name: str, marker: str) -> Iterator[Record]:
        """`name` is what a record is, such as "question", and `marker` a key that each one has."""
        raise NotImplementedError


# The last is asked first, so those that look inside a file come after those that go by its name.
FORMATS: Registry[type[Format]] = Registry(
    "format",
    {
        "text": "glt_tf.data.formats.text:Text",
        "json": "glt_tf.data.formats.json_text:Json",
        "csv": "glt_tf.data.formats.delimited:Delimited",
        "xlsx": "glt_tf.data.formats.workbook:Workbook",
        "parquet": "glt_tf.data.formats.parquet:Parquet",
    },
)


def has_known_suffix(path: Path) -> bool:
    """Whether its name says that it holds records."""
    return any(format_of(path) in FORMATS[name].suffixes for name in FORMATS)


def find_format(path: Path) -> Format:
    formats = (FORMATS[name]() for name in reversed(list(FORMATS)))
    return next(each for each in formats if each.recognises(path))

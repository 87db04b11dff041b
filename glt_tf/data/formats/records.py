"""Reads the records of a file in bounded memory. Its name chooses the format."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from glt_tf.core import reading
from glt_tf.core.errors import InputError
from glt_tf.data.formats.format import NoRecordsError, Record, find_format, has_known_suffix


def read_records(path: Path, name: str, marker: str) -> Iterator[Record]:
    """Bytes that are not UTF-8 cost only the row that needs them; see `require_decoded`.

    Args:
        path: A file of any registered format.
        name: What a record is: "question" or "scene".
        marker: A key that every such record has.
    """
    path = reading.only_file(path)
    records = find_format(path).records(path, name, marker)
    first = next(records, None)
    if first is None:
        hint = f'; expected {{"{name}s": [...]}}' if reading.format_of(path) == ".json" else ""
        raise NoRecordsError(f"{path}: holds no {name}s{hint}")
    yield first
    yield from records


def record_files(path: Path) -> list[Path]:
    """The files that a folder or a zip stands for, or else the path itself."""
    files = reading.files_in(path)
    if len(files) == 1 and not path.is_dir():
        return files
    files = [file for file in files if not file.name.startswith("~$")]  # Excel's locks
    return list(filter(has_known_suffix, files))


def require_decoded(text: str, what: str) -> None:
    """Refuses a record's text if the file's bytes for it are not UTF-8."""
    try:
        with contextlib.suppress(UnicodeEncodeError):  # half of a pair, as JSON may spell out
            text.encode(errors="surrogateescape").decode()
    except UnicodeDecodeError:
        raise InputError(f"{what} is not valid UTF-8; save the file as UTF-8") from None


def read_image_index(fields: Mapping[str, object]) -> int:
    """A record's `image_index`, which may be written 3, 3.0 or "3"."""
    value = fields.get("image_index")
    if value is None:
        raise InputError("no image_index")
    digits = str(value).strip().removesuffix(".0")
    if not digits.isdecimal() or len(digits) > 18:
        raise InputError(f"image_index is {value!r}, not a whole number")
    return int(digits)

"""The conventions by which annotation tools lay out a folder."""

import re
from pathlib import Path

from glt_tf.core.reading import lines_of, open_text

_SPLIT = re.compile(r"(?:obj_)?(train|val|test)(?:ing|id|idation)?\d*(?:_data)?", re.IGNORECASE)


def split_named(name: str) -> str | None:
    """The split that a name such as "Validation", "val2017" or "obj_train_data" stands for."""
    match = _SPLIT.fullmatch(name)
    return match[1].lower() if match else None


def enclosing(folder: Path) -> list[Path]:
    """The folder, and those above it while it is a part of a data set, as labels/train is."""
    is_part = folder.name.lower() in ("annotations", "labels") or split_named(folder.name)
    return [folder, *enclosing(folder.parent)] if is_part else [folder]


def id_of(file: Path, folder: Path) -> str:
    return file.relative_to(folder).with_suffix("").as_posix()


def read_list(path: Path) -> list[str]:
    """The lines that are not blank."""
    with open_text(path) as text:
        return [line.strip() for line in lines_of(text, path) if line.strip()]

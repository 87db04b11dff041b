"""Finds the picture that each entry is about."""

import collections
import itertools
from collections.abc import Sequence
from pathlib import Path

from glt_tf.core.files import note_inputs
from glt_tf.data.picture_folder import ImageFolder
from object_detection.annotations.annotated import Entry, Faults, plain_name

_Fit = tuple[int, int, bool]  # the greater, the likelier


def find_pictures(entries: Sequence[Entry], images: Path, faults: Faults) -> dict[str, Path]:
    """By the entries' ids. Of entries that find one file, the closest keeps it."""
    owners = {entry.picture: entry.id for entry in entries if entry.picture}
    note_inputs(*owners)
    if not (sought := [entry for entry in entries if not entry.picture]):
        return {id_: path for path, id_ in owners.items()}
    files: dict[str, list[Path]] = collections.defaultdict(list)
    for file in (every := ImageFolder(images).files):
        files[plain_name(file.stem).lower()].append(file)
    matches = [(match, entry.id) for entry in sought if (match := _find(entry, files))]
    for (_, path), id_ in sorted(matches, key=lambda x: x[0][0], reverse=True):
        owners.setdefault(path, id_)
    folders = {path.parent for path in owners}
    for file in every:
        if file.parent in folders and file not in owners:
            faults.add("Pictures with no annotation, which are not used", file)
    return {id_: path for path, id_ in owners.items()}


def _find(entry: Entry, files: dict[str, list[Path]]) -> tuple[_Fit, Path] | None:
    """The one file with its stem that fits best."""
    for name in entry.file_names:
        given = Path(name.replace("\\", "/"))
        named = files.get(plain_name(given.stem).lower(), ())
        alike = sorted((_fit(file, given, entry), file) for file in named)
        if len(alike) == 1 or (len(alike) > 1 and alike[-1][0] > alike[-2][0]):
            return alike[-1]
    return None


def _fit(file: Path, given: Path, entry: Entry) -> _Fit:
    """How much of the given path it has, and then how near to the annotation it lies."""
    pairs = zip(reversed(file.parts[:-1]), reversed(given.parts[:-1]), strict=False)
    shared = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))
    near = len({*file.parent.parts} & {*entry.source.parent.parts, entry.subset})
    return 2 * shared + (file.suffix == given.suffix), near, file.parent == entry.source.parent

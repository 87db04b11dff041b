"""Reads the part of a user's annotations that is for training, or for scoring."""

import collections
import logging
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from glt_tf.core.errors import InputError
from glt_tf.core.reading import files_under
from glt_tf.data.pictures import picture_suffixes
from object_detection.annotations import checks, folders, yolo
from object_detection.annotations.annotated import Annotated, Entry, Faults, class_key, plain_name
from object_detection.annotations.documents import read_document
from object_detection.annotations.matching import find_pictures

_log = logging.getLogger("glt_tf.detection")


def read_annotated(
    annotations: Path, images: Path | None, split: str | None = None, boxes_on: str | None = None
) -> list[Annotated]:
    """The pictures of one split, or of all, with their boxes. See `Annotations`."""
    return Annotations(annotations, images, boxes_on).read(split)


class Annotations:
    """Boxes in COCO, Pascal VOC, YOLO, CVAT or LabelMe format. Faults are logged and passed over.

    Args:
        path: An annotation file, a data.yaml, or a folder.
        images: Where to search for the pictures. By default, around `path`.
        boxes_on: "upright" or "stored": the pixels that the boxes were drawn on, for pictures with
            an orientation tag whose stated size does not tell.
        as_written: Correct nothing. A run that was begun with release 0.1 goes on with its boxes.
    """

    def __init__(
        self,
        path: Path,
        images: Path | None = None,
        boxes_on: str | None = None,
        as_written: bool = False,
    ) -> None:
        self._path, self._boxes_on, self._as_written = path, boxes_on, as_written
        self._faults = Faults()
        entries, self._lists = _read_entries(path, self._faults)
        if not as_written:
            entries = _in_one_case(entries, self._faults)
            self._lists = _tidied(self._lists, entries) or _lists_by_name(entries)
        self._entries = {entry.id: entry for entry in entries}
        self._images = images or _usual_pictures(path)
        self._pictures = find_pictures(entries, self._images, self._faults)

    def held_out(self, *splits: str) -> str | None:
        """The first of these splits that there is, and that is not the training split again."""
        training = self._lists.get("train")
        return next((x for x in splits if self._lists.get(x) not in (None, training)), None)

    def read(self, split: str | None = None, exclude: Collection[str] = ()) -> list[Annotated]:
        """Without a list, "train" is all that the others leave. `exclude` holds pictures' stems."""
        found, faults = [], self._faults
        for id_ in dict.fromkeys(self._ids(split)):
            entry = self._entries.get(id_) or self._entries.get(Path(id_).stem)
            if not entry:
                faults.add("Listed pictures that have no annotation", id_)
            elif not (path := self._pictures.get(entry.id)):
                faults.add(
                    f"Pictures that are not in {self._images}, or not just once", entry.place
                )
            elif path.stem not in exclude:
                try:
                    found.append(self._checked(entry, path))
                except InputError as error:
                    faults.add("Pictures that cannot be used", error)
        lines = faults.take()
        if not any(item.names for item in found):
            raise InputError(". ".join([f"{self._path}: no picture has a usable box", *lines]))
        for line in lines:
            _log.warning("%s", line)
        return found

    def _ids(self, split: str | None) -> Collection[str]:
        if split is None:
            return self._entries
        if split in self._lists:
            return self._lists[split]
        if split != "train":
            raise InputError(f"{self._path}: has no list or folder for the split {split}")
        held_out = {*self._lists.get("val", ()), *self._lists.get("test", ())}
        return [id_ for id_ in self._lists.get("trainval", self._entries) if id_ not in held_out]

    def _checked(self, entry: Entry, path: Path) -> Annotated:
        if not self._as_written:  # A box of one pixel may round to a little less.
            found = checks.checked(entry, path, self._faults, self._presume, least=0.999)
            if entry.boxes and not (found.names or found.crowds):  # It is no background.
                raise InputError(f"{entry.place}: none of its boxes is usable")
            return found
        is_plain = path.suffix.lower() in (".png", ".jpg", ".jpeg")
        if not is_plain or checks.drawn_on(entry, path) == checks.STORED:
            raise InputError(f"{path}: this run was begun without it")
        boxes = [box._replace(turn=0) for box in entry.boxes if not box.was_swapped]
        entry = entry._replace(boxes=boxes, first_pixel=0)
        return checks.checked(entry, path, self._faults, lambda _: checks.UPRIGHT, least=1)

    def _presume(self, path: Path) -> str:
        if not self._boxes_on:
            self._faults.add(
                f"Pictures with an EXIF orientation tag, whose boxes are taken to be on the "
                f"{self._usual_pixels} pixels; choose with --boxes_on=upright or stored",
                path,
            )
        return self._boxes_on or self._usual_pixels

    @cached_property
    def _usual_pixels(self) -> str:
        """One tool drew all the boxes, so the pictures whose sizes tell speak for the others."""
        votes = [checks.drawn_on(self._entries[id_], path) for id_, path in self._pictures.items()]
        return max(checks.UPRIGHT, checks.STORED, key=votes.count)


def _read_entries(path: Path, faults: Faults) -> tuple[list[Entry], dict[str, list[str]]]:
    """With the ids in each split that has a list. A folder's XML comes first, then its JSON."""
    if path.suffix.lower() in yolo.YAML:
        entries, lists = yolo.read_yolo(path, faults)
    elif path.is_dir():
        root = path.parent if path.name == "Annotations" else path
        inner = root / "Annotations" if (root / "Annotations").is_dir() else path
        entries = _read_documents(inner, ".xml", faults) or _read_documents(inner, ".json", faults)
        entries, lists = (entries, _voc_lists(root)) if entries else yolo.read_yolo(path, faults)
    else:
        entries, lists = read_document(path, path.stem, faults), {}
    if not entries:
        problem = (
            f"{path}: holds no COCO, Pascal VOC, YOLO, CVAT or LabelMe annotations "
            '(a COCO file has the lists "images", "categories" and "annotations")'
        )
        raise InputError(". ".join([problem, *faults.take()]))
    return entries, lists


def _read_documents(folder: Path, suffix: str, faults: Faults) -> list[Entry]:
    entries = []
    for file in files_under(folder, suffix):
        try:
            entries += read_document(file, folders.id_of(file, folder), faults)
        except InputError as error:
            faults.add("Files that cannot be read", error)
    return entries


def _voc_lists(root: Path) -> dict[str, list[str]]:
    files = sorted((root / "ImageSets" / "Main").glob("*.txt"))
    files = [x for x in files if x.stem == "trainval" or folders.split_named(x.stem)]
    return {file.stem: ids for file in files if (ids := folders.read_list(file))}


def _tidied(lists: dict[str, list[str]], entries: list[Entry]) -> dict[str, list[str]]:
    """A list may be called "Validation", and may give file names in place of ids."""
    ids = {entry.id for entry in entries}
    tidy = {name: [x if x in ids else Path(x).stem for x in lists[name]] for name in lists}
    return {folders.split_named(name) or name: listed for name, listed in tidy.items()} | tidy


def _lists_by_name(entries: list[Entry]) -> dict[str, list[str]]:
    """The val and test splits, where a subset or a folder is named so and something is left."""
    lists = collections.defaultdict(list)
    for entry in entries:
        names = map(folders.split_named, [entry.subset, *Path(entry.id).parent.parts])
        lists[next(filter(None, names), "train")].append(entry.id)
    return dict(lists) if "train" in lists and len(lists) > 1 else {}


def _in_one_case(entries: list[Entry], faults: Faults) -> list[Entry]:
    """Each class in its most common spelling."""
    counts = collections.Counter(box.name for entry in entries for box in entry.boxes)
    usual: dict[str, str] = {}
    for name, _ in counts.most_common():
        if usual.setdefault(class_key(name), plain_name(name)) != plain_name(name):
            faults.add("Classes that are joined to one in another case", name)
    return [
        entry._replace(boxes=[x._replace(name=usual[class_key(x.name)]) for x in entry.boxes])
        for entry in entries
    ]


def _usual_pictures(path: Path) -> Path:
    """JPEGImages, or else the nearest folder around the annotations that holds pictures."""
    around, suffixes = folders.enclosing(path if path.is_dir() else path.parent), picture_suffixes()
    for folder in around:
        if path.is_dir() and (folder / "JPEGImages").is_dir():
            return folder / "JPEGImages"
        if any(file.suffix.lower() in suffixes for file in folder.rglob("[!.]*")):
            return folder
    return around[-1]

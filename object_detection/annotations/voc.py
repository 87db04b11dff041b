"""Reads a Pascal VOC folder: an XML file for each picture, and any lists of splits."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from glt_tf.core.errors import InputError
from glt_tf.core.reading import lines_of, open_text
from object_detection.annotations.annotated import Box, Entry, Faults

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def root_of(folder: Path) -> Path:
    """A user may name the data set's folder, or `Annotations` in it."""
    return folder.parent if folder.name == "Annotations" else folder


def read_splits(folder: Path) -> dict[str, list[str]]:
    """The ids in each of the lists train, val, trainval and test that the folder has."""
    splits = {}
    for name in ("train", "val", "trainval", "test"):
        if (path := root_of(folder) / "ImageSets" / "Main" / f"{name}.txt").is_file():
            with open_text(path) as text:
                splits[name] = [line.strip() for line in lines_of(text, path) if line.strip()]
    return {name: listed for name, listed in splits.items() if listed}


def list_files(folder: Path) -> dict[str, Path]:
    """Each XML file by its id, which is its path without the suffix."""
    inner = root_of(folder) / "Annotations"
    folder = inner if inner.is_dir() else folder
    files = sorted(folder.rglob("[!.]*.[xX][mM][lL]"))
    if not files:
        raise InputError(f"{folder}: holds no XML files; name a COCO file or a Pascal VOC folder")
    return {file.relative_to(folder).with_suffix("").as_posix(): file for file in files}


def read_voc(files: dict[str, Path], ids: list[str], faults: Faults) -> Iterator[Entry]:
    for id_ in ids:
        if not (path := files.get(id_) or files.get(Path(id_).stem)):
            faults.add("Listed pictures that have no XML file", id_)
            continue
        try:
            root = ElementTree.parse(path).getroot()
        except (ElementTree.ParseError, LookupError, OSError, ValueError) as error:
            faults.add("Files that cannot be read", f"{path}: {error}")
            continue
        boxes = [
            Box(x.findtext("name", "").strip(), [x.findtext(f"bndbox/{c}") for c in _CORNERS])
            for x in root.findall("object")
        ]
        size = root.findtext("size/width"), root.findtext("size/height")
        # Pictures are often renamed together with their XML files, whose contents then lag.
        yield Entry(str(path), [f"{id_}.jpg", root.findtext("filename", "")], size, boxes)

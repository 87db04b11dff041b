"""Finds a YOLO data set's label files, its classes and its splits."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from glt_tf.core.errors import InputError
from glt_tf.core.reading import MAX_LINE, files_under, open_text
from glt_tf.data.pictures import picture_suffixes
from object_detection.annotations import shapes
from object_detection.annotations.annotated import Entry, Faults
from object_detection.annotations.folders import enclosing, id_of, read_list, split_named

YAML = (".yaml", ".yml")
_CLASS_LISTS = ("classes.txt", "labels.txt", "*.names", "*.labels")
_NOT_LABELS = ("classes", "labels", "readme", "license")


def read_yolo(path: Path, faults: Faults) -> tuple[list[Entry], dict[str, list[str]]]:
    """The entries, and the ids in each split. `path` is a folder or its data.yaml."""
    folder = path if path.is_dir() else path.parent
    texts, configs = files_under(folder, ".txt"), _configs(path, faults)
    sources: dict[str | None, object] = {split_named(x.stem): x for x in texts if _is_list(x)}
    labels = [x for x in texts if x.name.lower().partition(".")[0] not in _NOT_LABELS]
    labels = [x for x in labels if x not in sources.values()]
    if labels and not configs:
        raise InputError(
            f"{path}: holds no XML or JSON annotations, and no data.yaml, classes.txt or "
            "obj.names that names YOLO's classes"
        )
    if not configs:
        return [], {}

    @functools.cache
    def nearest(parent: Path) -> dict[str, Any]:
        def shared(file: Path) -> int:
            return len(os.path.commonpath([parent.absolute(), file.parent.absolute()]))

        return configs[max(configs, key=shared)]

    def entry(label: Path, id_: str, picture: Path | None = None) -> Iterator[Entry]:
        config = nearest(label.parent)
        try:
            lines = read_list(label) if label.exists() else []  # None is needed for background.
        except InputError as error:
            faults.add("Files that cannot be read", error)
            return
        rows = [line for line in lines if not line.startswith("#")]
        boxes = [shapes.yolo_box(row, config["names"], "kpt_shape" in config) for row in rows]
        likely = Path(*("images" if part == "labels" else part for part in label.parts))
        yield Entry(id_, label, [str(likely)], boxes, picture=picture, in_fractions=True)

    own = next((x for file, x in configs.items() if file.parent == folder), {})
    sources |= {split_named(str(key)): value for key, value in own.items() if value}
    roots = [folder / str(own.get("path", "")), folder]
    lists = {name: list(_listed(x, roots, faults)) for name, x in sources.items() if name}
    pictures = {x: _label_of(x) for listed in lists.values() for x in listed}
    entries = [
        x for picture, label in pictures.items() for x in entry(label, str(picture), picture)
    ]
    if not lists.get("train"):  # Then every other label file counts.
        for label in sorted({*labels} - {*pictures.values()}):
            entries += entry(label, id_of(label, folder))
    return entries, {name: list(map(str, listed)) for name, listed in lists.items() if listed}


def _is_list(path: Path) -> bool:
    """Whether it names a split's pictures. A picture of a train has its labels in train.txt too."""
    first = read_list(path)[:1] if split_named(path.stem) else []
    return bool(first) and Path(first[0]).suffix.lower() in picture_suffixes()


def _configs(path: Path, faults: Faults) -> dict[Path, dict[str, Any]]:
    """Each file that names the classes, with their `names` by number. YAML comes first."""
    if not path.is_dir():
        if not (config := _read_config(path)):
            raise InputError(f'{path}: has no list of the classes\' "names"')
        return {path: config}
    found = files_under(path, *YAML, ".txt", ".names", ".labels")
    found += [file for above in enclosing(path)[1:] for file in sorted(above.iterdir())]
    files = sorted((x for x in found if x.suffix in YAML), key=lambda x: x.stem != "data")
    files += [x for x in found if any(map(x.match, _CLASS_LISTS))]
    configs = {}
    for file in files:
        try:
            configs[file] = _read_config(file)
        except InputError as error:
            if file.stem in ("data", "classes") or file.suffix == ".names":
                raise
            faults.add("Files that cannot be read", error)
    return {file: config for file, config in configs.items() if config}


def _read_config(path: Path) -> dict[str, Any]:
    if path.suffix.lower() in YAML:
        with open_text(path, limit=MAX_LINE) as text:
            try:
                config = yaml.load(text, yaml.BaseLoader)  # All is text, so a class may be "no".
            except (yaml.YAMLError, RecursionError) as error:
                raise InputError(f"{path}: invalid YAML: {' '.join(str(error).split())}") from None
    else:
        with open_text(path, limit=MAX_LINE) as text:
            config = {"names": [line.strip() for line in text.read().strip().splitlines()]}
        if "" in config["names"]:
            raise InputError(f"{path}: has a blank line, which may be a class; name or remove it")
    names = config.get("names") if isinstance(config, dict) else None
    if not (names and isinstance(names, list | dict)):
        return {}
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    return dict(config, names={str(key): name for key, name in pairs if isinstance(name, str)})


def _listed(sources: object, roots: list[Path], faults: Faults) -> Iterator[Path]:
    """The pictures that folders, or files with a picture on each line, stand for."""
    suffixes = picture_suffixes()
    for source in sources if isinstance(sources, list) else [sources]:
        if source in ("null", "~"):
            continue
        found = source if isinstance(source, Path) else _locate(str(source), roots)
        if found and found.is_dir():
            yield from files_under(found, *suffixes)
        elif found:
            near = [found.parent, *roots]
            for line in read_list(found):
                if picture := _locate(line, near):
                    yield picture
                else:
                    faults.add("Listed pictures that are missing", f"{found}, {line}")
        else:
            faults.add("Splits that are missing", source)


def _locate(given: str, roots: list[Path]) -> Path | None:
    """Tools write paths from another folder or machine, so the longest end that exists counts."""
    parts = [x for x in given.replace("\\", "/").split("/") if x not in ("", ".", "..")]
    ends = [root.joinpath(*parts[start:]) for start in range(len(parts)) for root in roots]
    exact = [root / given for root in roots]
    places = [*ends[: len(roots)], *exact, *ends[len(roots) :]]
    return next((place for place in places if os.path.exists(place)), None)


def _label_of(picture: Path) -> Path:
    """Under "labels" in place of the last "images", or else beside it."""
    beside = picture.with_suffix(".txt")
    above = next((x for x in beside.parents if x.name == "images"), None)
    apart = above.with_name("labels") / beside.relative_to(above) if above else beside
    return apart if apart.exists() else beside

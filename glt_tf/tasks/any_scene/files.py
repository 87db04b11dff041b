"""Reads files of labelled scenes, and of a glossary."""

import functools
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.core.reading import format_of, open_text, parse_json
from glt_tf.data import objects
from glt_tf.data.formats.format import Record
from glt_tf.data.formats.json_text import JSON_LINES
from glt_tf.data.formats.records import read_records, record_files
from glt_tf.data.identity import Catalog, Entry, Key, read_scene_records
from glt_tf.tasks.any_scene import sheet
from glt_tf.tasks.any_scene.detected import coco_scenes, is_coco
from glt_tf.tasks.any_scene.formats import read_scene
from glt_tf.tasks.any_scene.glossary import NO_GLOSSARY, PARTS, Glossary, forms
from glt_tf.tasks.any_scene.language.words import label_words
from glt_tf.tasks.any_scene.scene import LabelledScene

_SURVEYED = 500  # scenes, whose words count as their world's


def read_glossary(path: Path) -> Glossary:
    """A COCO annotation file may stand for one; see `SceneFile`."""
    found = parse_json(path)
    try:
        if not (isinstance(found, dict) and any(part in found for part in (*PARTS, "categories"))):
            raise InputError('a glossary has "kinds", "keys" or "synonyms"')
        return NO_GLOSSARY.extended(found)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def is_labelled(path: Path) -> bool:
    """Whether a scene file names its objects, which CLEVR's do not."""
    head = ""
    for file in record_files(path)[:3]:
        with open_text(file) as text:
            head += text.read(1 << 20)
    return (
        any(
            f'"{field}"' in head
            for field in ("name", "names", "bbox", "detection", "date_captured", "coco_url")
        )
        and '"3d_coords"' not in head
    )


class SceneFile:
    """A file's scenes by any of their ids. A faulty scene fails only when it is asked for.

    A file of results in COCO's format takes its classes' names from the file `annotations`.
    """

    kind = objects.LABELLED
    size = sheet.SIZE

    def __init__(
        self, path: Path, glossary: Glossary = NO_GLOSSARY, annotations: Path | None = None
    ) -> None:
        self.path, self._annotations = path, annotations
        self._glossary = glossary
        self._records = list(read_scene_records(path, self._read))
        if not self._records:
            raise InputError(f'{path}: holds no scenes; expected {{"scenes": [...]}} or one scene')
        self._catalog = Catalog(path, list(map(_entry, self._records)), "scene")
        self._scene = functools.lru_cache(256)(self._parse)

    def __len__(self) -> int:
        return len(self._records)

    def _read(self, path: Path) -> Iterator[Record]:
        if format_of(path) in JSON_LINES:
            yield from read_records(path, "scene", marker="objects")
            return
        found = parse_json(path, errors="strict", parse_float=Decimal)  # It keeps "1.50".
        if is_coco(found):
            found = list(
                coco_scenes(found, parse_json(self._annotations) if self._annotations else {})
            )
        if isinstance(found, dict) and "objects" not in found:
            try:
                self._glossary = self._glossary.extended(found)
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
            found = found.get("scenes", {k: v for k, v in found.items() if k not in PARTS})
            if isinstance(found, dict):  # GQA
                found = [{"id": id_} | x for id_, x in found.items() if isinstance(x, dict)]
        for number, fields in enumerate(found if isinstance(found, list) else [found], 1):
            place = f"{path}, scene {number}"
            yield (
                Record(place, fields)
                if isinstance(fields, dict)
                else Record(place, {}, "not a JSON object")
            )

    def objects(self, image_index: Key, image_filename: str | None = None) -> LabelledScene:
        match = self._catalog.find(image_index, image_filename)
        return self._scene(match.place).doubted(match.warnings)

    def _parse(self, place: int) -> LabelledScene:
        record = self._records[place]
        try:
            if record.problem:
                raise InputError(record.problem)
            scene = read_scene(record.fields, self._glossary)
        except InputError as error:
            raise InputError(f"{record.place}: {error}") from None
        title = label_words(f"{record.fields.get('id', '')} {self.path.name}")
        picture = self._picture(record.fields)
        return scene.changed(picture=picture, title=title, elsewhere=scene.elsewhere | self.words)

    def _picture(self, fields: Mapping[str, Any]) -> Path | None:
        """Beside the file, or in `images` there, which is where GQA's are."""
        name = fields.get("image") or f"{fields.get('id', fields.get('image_id'))}.jpg"
        if not isinstance(name, str) or len(name) > 200 or "\0" in name:
            return None
        folder = self.path if self.path.is_dir() else self.path.parent
        places = folder / name, folder / "images" / name
        return next((path for path in places if path.is_file()), None)

    @functools.cached_property
    def words(self) -> frozenset[str]:
        """The labels in its first scenes, and their words."""
        labels = set()
        for record in self._records[:_SURVEYED]:
            try:
                scene = read_scene(record.fields)
            except InputError:
                continue
            labels |= {x for t in scene.things for x in (t.name, *(v for _, v in t.texts))}
            labels |= {relation.name for relation in scene.relations}
        phrases = [own for x in labels for own in (label_words(x), *zip(label_words(x)))]
        return frozenset(" ".join(form) for phrase in phrases for form in forms(phrase))


def _entry(record: Record) -> Entry:
    """Here an `image_index` may be text, and is then an id."""
    try:
        return Entry.of(record.fields)
    except InputError:
        return Entry.of(
            record.fields | {"image_index": None, "scene_id": record.fields["image_index"]}
        )

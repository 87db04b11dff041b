"""Reads files of labelled scenes, and of a glossary."""

import dataclasses
import itertools
import os
import re
from pathlib import Path
from typing import Any

from glt_tf.core.errors import InputError, errors_at
from glt_tf.core.reading import open_text, parse_json
from glt_tf.data import objects
from glt_tf.data.detector import GLOSSARY_FILE
from glt_tf.data.formats.format import Record, as_record, find_format
from glt_tf.data.formats.json_text import Json as JsonFormat
from glt_tf.data.formats.json_text import read_document
from glt_tf.data.formats.records import read_records, record_files
from glt_tf.data.formats.table import Table, TableFormat
from glt_tf.data.identity import ID_FIELDS, NAME_FIELDS, Catalog, Entry, Key
from glt_tf.tasks.any_scene.formats import is_clevr, read_graph
from glt_tf.tasks.any_scene.glossary import NO_GLOSSARY, PARTS, Glossary
from glt_tf.tasks.any_scene.reading.fields import OBJECTS, Json, has_any, plain
from glt_tf.tasks.any_scene.reading.joining import as_part, joined, with_other_part
from glt_tf.tasks.any_scene.reading.layouts import INHERITED, find_scenes, scenes_of_rows
from glt_tf.tasks.any_scene.reading.tables import require_header, table_rows
from glt_tf.tasks.any_scene.scene import LabelledScene

_MOST_KEPT = 30_000  # objects and relations, of the scenes that were read last
_NOTES = ("readme", "about", "info", "instructions")  # sheets that hold no scene
_GQA = re.compile(r"^[a-z]+_sceneGraphs\.json")  # as it names its files


def read_glossary(path: Path) -> Glossary:
    return read_companion(path)[0]


def read_companion(path: Path) -> tuple[Glossary, dict[str, Any]]:
    """A glossary file's words, and all that it holds. It may be COCO's annotation file."""
    found = parse_json(path)
    with errors_at(path):
        if not has_any(found, (*PARTS, *INHERITED, "categories")):
            raise InputError('a glossary has "kinds", "keys" or "synonyms"')
        return NO_GLOSSARY.extended(found), found


def is_labelled(path: Path) -> bool:
    """Whether a file's scenes are other than CLEVR's, by the keys that it begins with."""
    files = record_files(path)
    return bool(files) and not is_clevr([key for file in files[:3] for key in _first_keys(file)])


def _first_keys(file: Path) -> set[str]:
    """A table's columns, or the keys at any depth in the first part of JSON."""
    if isinstance(own := find_format(file), TableFormat):
        return {plain(cell) for table in own.tables(file, None) for cell in table.header}
    if not isinstance(own, JsonFormat):
        return set()
    with open_text(file) as text:
        return set(map(plain, set(re.findall(r'"(\w+)"\s*:', text.read(1 << 20)))))


class SceneFile:
    """The scenes of a file, a folder or a zip. A faulty scene fails only when it is asked for.

    Args:
        path: The file, folder or zip.
        glossary: Words that the file's own glossary adds to.
        about: What holds for every scene that does not say otherwise, such as "photograph", and
            COCO's annotations for a file of results.
    """

    kind = objects.LABELLED
    size = 1

    def __init__(
        self, path: Path, glossary: Glossary = NO_GLOSSARY, about: Json | None = None
    ) -> None:
        self.path, self._glossary, self._about = path, glossary, about or {}
        if _GQA.search(path.name):
            self._about = {"photograph": True, **self._about}
        self._records = joined(self._read_all())
        if not self._records:
            raise InputError(f'{path}: holds no scenes; expected {{"scenes": [...]}} or one scene')
        self._catalog = Catalog(path, list(map(_entry, self._records)), "scene")
        self._kept: dict[int, LabelledScene] = {}
        self._kept_size = 0

    def __len__(self) -> int:
        return len(self._records)

    def _read_all(self) -> list[list[Record]]:
        """Each file's or sheet's scenes. In a folder, a file with one scene gives it its name."""
        files = record_files(self.path)
        if len(files) == 1 and not self.path.is_dir():
            if _is_about_questions(files[0]):
                raise InputError(f"{self.path}: holds no scenes, but questions")
            return [part for file in with_other_part(files[0]) for part in self._read(file)]
        found = []
        for file in itertools.filterfalse(_is_about_questions, files):
            found += (parts := self._read(file))
            records = list(itertools.chain(*parts))
            if len(records) == 1 and not _entry(records[0]).name:
                records[0].fields["file_name"] = file.name.removesuffix(".gz")
        return found

    def _read(self, path: Path) -> list[list[Record]]:
        own = find_format(path)
        if isinstance(own, TableFormat):
            tables = (x for x in own.tables(path, None) if plain(x.name) not in _NOTES)
            return [self._read_table(path, table) for table in tables]
        if isinstance(own, JsonFormat):
            return [self._read_json(path)]
        return [list(read_records(path, "scene", marker="objects"))]

    def _read_table(self, path: Path, table: Table) -> list[Record]:
        place = f'{path}, sheet "{table.name}"' if table.name else str(path)
        rows = table_rows(table)
        with errors_at(place):
            require_header(table.header)
            scenes = as_part(table.name or path.name, rows) or scenes_of_rows(rows, self._about)
        named = {"id": table.name} if table.name and "relations" not in scenes[0] else {}
        return [Record(place, named | scene) for scene in scenes]

    def _read_json(self, path: Path) -> list[Record]:
        document, faulty = read_document(path)
        with errors_at(path):
            scenes, shared = find_scenes(document, self._about)
            scenes = as_part(path.name, document) or scenes
            self._glossary = self._glossary.extended(shared)
        if faulty and scenes != document:  # The lines are parts of one scene.
            raise InputError(f"{faulty[0].place}: {faulty[0].problem}")
        records = [as_record(f"{path}, scene {n}", scene) for n, scene in enumerate(scenes, 1)]
        return records + faulty

    def objects(self, image_index: Key, image_filename: str | None = None) -> LabelledScene:
        match = self._catalog.find(image_index, image_filename)
        return self._scene(match.place).doubted(match.warnings)

    @property
    def names(self) -> list[str]:
        """What to call each scene in a list: its picture, its id or its place."""
        keys = (*NAME_FIELDS, *ID_FIELDS, "image_index")
        given = ([record.fields.get(key) for key in keys] for record in self._records)
        return [str(next((x for x in own if x is not None), n))[:80] for n, own in enumerate(given)]

    def alone(self, place: int) -> Json:
        """One scene's JSON, with all that its file says of it."""
        if place >= len(self):
            raise InputError(f"{self.path}: has no scene {place}, as it holds {len(self):,}")
        record = self._records[place]
        # A fault in the first of several scenes must not keep a user from choosing another.
        if len(self) == 1 or (record.problem and place):
            self._parse(place)
        glossary = dataclasses.asdict(self._glossary.extended(record.fields))
        return {**self._about, **record.fields} | {key: x for key, x in glossary.items() if x}

    def _scene(self, place: int) -> LabelledScene:
        if (scene := self._kept.get(place)) is None:
            scene = self._parse(place)
            size = (1 + scene.count + len(scene.relations)) * (1 + len(scene.rivals))
            if self._kept_size + size > _MOST_KEPT:
                self._kept, self._kept_size = {}, 0
            self._kept[place] = scene
            self._kept_size += size
        return scene

    def _parse(self, place: int) -> LabelledScene:
        record = self._records[place]
        with errors_at(record.place):
            if record.problem:
                raise InputError(record.problem)
            shared = {key: self._about[key] for key in INHERITED if key in self._about}
            scene = read_graph(shared | record.fields, self._glossary)
        folder = self.path if self.path.is_dir() else self.path.parent
        return scene.changed(picture=_picture(folder, record.fields), folder=folder)


def _entry(record: Record) -> Entry:
    """Here an `image_index` may be text, and is then an id."""
    try:
        return Entry.of(record.fields)
    except InputError:
        return Entry.of(
            record.fields | {"image_index": None, "scene_id": record.fields["image_index"]}
        )


def _is_about_questions(file: Path) -> bool:
    """A folder of scenes may also hold questions, and their answers."""
    keys = _first_keys(file)
    has_questions = "question" in keys or "conversations" in keys
    return has_questions and keys.isdisjoint((*OBJECTS, "name"))


def _picture(folder: Path, fields: Json) -> Path | None:
    """Beside the file, or in `images` there, which is where GQA's are."""
    name = fields.get("image") or f"{fields.get('id', fields.get('image_id'))}.jpg"
    places = (folder / name, folder / "images" / name) if isinstance(name, str) else ()
    return next(filter(os.path.isfile, places), None)


def open_scenes(scenes: str, glossary: str | None, photographs: bool = False) -> SceneFile:
    """The glossary is by default the one beside the scene file."""
    path = Path(scenes).expanduser()
    beside = Path(glossary).expanduser() if glossary else path.parent / GLOSSARY_FILE
    words, about = read_companion(beside) if glossary or beside.is_file() else (NO_GLOSSARY, {})
    return SceneFile(path, words, about | {"photograph": True} if photographs else about)

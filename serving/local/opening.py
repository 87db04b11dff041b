"""`/read`: a user's file, read as the commands read it, in a form that `:ask` takes."""

import io
import json
import os
import re
import tempfile
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path

from glt_tf.core import reading
from glt_tf.core.errors import InputError
from glt_tf.data.formats.format import has_known_suffix
from glt_tf.data.formats.records import record_files
from glt_tf.data.pictures import decode_image, picture_suffixes
from glt_tf.data.values import as_text
from glt_tf.explain.scene_view import as_data_url
from glt_tf.tasks.any_scene.files import SceneFile
from glt_tf.tasks.stories.text import read_story

MAX_UNPACKED = 64 * reading.MEGABYTE


def open_file(name: str, content: bytes, place: int) -> dict[str, object]:
    """The name says what it holds, and `place` which of its scenes is wanted."""
    own = Path(
        re.sub(r"[/\\\0]", "_", name).encode(errors="replace")[-200:].decode(errors="ignore")
    )
    if own.suffix.lower() in picture_suffixes():
        picture = decode_image(io.BytesIO(content), own, shrink=True)
        return {"about": "image", "preview": as_data_url(picture)}
    is_story = reading.format_of(own) in (".txt", ".md")
    if not (is_story or has_known_suffix(own) or own.suffix.lower() == ".zip"):
        raise InputError(
            f"{own}: is not a picture, a story (.txt, .md), or a file of scenes or a table "
            "(.json, .jsonl, .csv, .tsv, .xlsx, .parquet)"
        )
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, own)).write_bytes(content)
        try:
            if is_story:
                return {"about": "story", "text": read_story(path)}
            _require_small(path)
            scenes = SceneFile(path)
            return {"about": "scene", "text": _as_json(scenes.alone(place)), "scenes": scenes.names}
        except InputError as error:
            raise InputError(str(error).replace(folder + os.sep, "")) from None


def _require_small(path: Path) -> None:
    left = MAX_UNPACKED
    for file in record_files(path):
        left -= reading.read_whole(file, MAX_UNPACKED).getbuffer().nbytes
        if left < 0:
            raise InputError(f"{path}: over the limit of {MAX_UNPACKED // reading.MEGABYTE} MB")


def _as_json(value: object, depth: int = 0) -> str:
    """With a line for each object and relation, and its numbers as they were written."""
    if isinstance(value, Mapping):
        parts = [f"{_as_json(str(key))}: {_as_json(x, depth + 1)}" for key, x in value.items()]
        opening, closing, members = "{", "}", list(value.values())
    elif isinstance(value, list | tuple):
        parts = [_as_json(x, depth + 1) for x in value]
        opening, closing, members = "[", "]", list(value)
    elif isinstance(value, Decimal):
        return str(value)
    else:
        return json.dumps(value, ensure_ascii=False, default=as_text)
    is_long = depth < 2 and any(isinstance(x, Mapping | list | tuple) for x in members)
    start = "\n" + "  " * (depth + 1) if is_long else ""
    return opening + start + f",{start or ' '}".join(parts) + closing

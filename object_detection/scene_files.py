"""Writes what a detector with classes finds in a folder of pictures as a file of scenes."""

import json
import logging
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import tqdm

from glt_tf.core.errors import InputError
from glt_tf.core.files import announce_space, atomic_text, json_list, reading_own_output
from glt_tf.core.reading import format_of, open_text
from glt_tf.data.picture_folder import ImageFolder
from object_detection.detector import Detector
from object_detection.parts import job_of, plan_parts

_OBJECT_BYTES = 100
_log = logging.getLogger("glt_tf.detection")


def extract_scenes(
    detector: Detector, folder: ImageFolder, output: Path, shard: tuple[int, int] = (0, 1)
) -> bool:
    """As `clevr.extraction.extract`, to JSON."""
    if format_of(output) != ".json":
        raise InputError(f"{output}: this detector's scenes are JSON; end --output in .json")
    job = job_of(detector, folder, json.dumps([detector.min_score, detector.glossary]))
    if output.exists():
        with reading_own_output(), open_text(output) as text:
            if job in text.read(200):
                return True
        raise InputError(
            f"{output}: exists already, and holds something else; choose another --output"
        )
    paths, todo = plan_parts(folder, output, f"{job}-{{}}.json", shard)
    announce_space(output, 2 * _OBJECT_BYTES * detector.max_objects * len(folder.files))
    if todo:
        _ = detector.outputs  # A damaged detector is not an unreadable picture.
    with tqdm.tqdm(
        total=sum(map(len, todo.values())), unit=" images", delay=2, disable=None
    ) as bar:
        for path, files in todo.items():
            scenes = list(_scenes(detector, folder, files, output.parent))
            with atomic_text(path) as part:
                json.dump(scenes, part)
            bar.update(len(files))
    with filelock.FileLock(output.with_name(f".{output.name}.lock")):
        if not output.exists() and all(path.exists() for path in paths):
            with json_list(output, "scenes", {"job": job}) as listed:
                for scene in (x for path in paths for x in json.loads(path.read_bytes())):
                    listed.add(scene)
            shutil.rmtree(paths[0].parent)
    return output.exists()


def _scenes(
    detector: Detector, folder: ImageFolder, files: list[Path], base: Path
) -> Iterator[dict[str, Any]]:
    for file in files:
        try:
            record = detector.see(file).as_record()
        except InputError as error:
            _log.warning("%s", error)
            continue
        name = file.relative_to(folder.path)
        where = {"image_filename": name.as_posix(), "image": os.path.relpath(file, base)}
        yield {"id": name.with_suffix("").as_posix(), **where, **record}

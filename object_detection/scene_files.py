"""Writes what a detector with classes finds in a folder of pictures as a file of scenes."""

import json
import os
from pathlib import Path

from glt_tf.core.errors import InputError
from glt_tf.core.files import atomic_text, json_list, reading_own_output
from glt_tf.core.reading import format_of, open_text
from glt_tf.data.detections import Detections
from glt_tf.data.objects import SCENE_GRAPH
from glt_tf.data.picture_folder import ImageFolder
from object_detection.detector import Detector
from object_detection.parts import Extraction


class SceneExtraction(Extraction):
    suffix, kind = ".json", SCENE_GRAPH

    def __init__(self, detector: Detector, folder: ImageFolder, output: Path) -> None:
        if format_of(output) != ".json":
            raise InputError(f"{output}: this detector's scenes are JSON; end --output in .json")
        options = json.dumps([detector.min_score, detector.glossary])
        super().__init__(detector, folder, output, options)

    def _wrote_output(self) -> bool:
        with reading_own_output(), open_text(self.output) as text:
            return self.job in text.read(200)

    def _object_bytes(self) -> int:
        return 100

    def _write_part(self, path: Path, found: dict[Path, Detections | None]) -> None:
        scenes = []
        for file, seen in found.items():
            if seen:
                name = file.relative_to(self.folder.path)
                scene = {"id": name.with_suffix("").as_posix(), "image_filename": name.as_posix()}
                scene["image"] = os.path.relpath(file, self.output.parent)
                scenes.append(scene | seen.as_record())
        with atomic_text(path) as part:
            json.dump(scenes, part)

    def _join(self, parts: list[Path]) -> None:
        with json_list(self.output, "scenes", {"job": self.job}) as listed:
            for path in parts:
                for scene in json.loads(path.read_bytes()):
                    listed.add(scene)

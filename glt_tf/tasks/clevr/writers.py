"""What `generate` writes: CLEVR, CLOSURE, and the benchmark for asking back."""

import dataclasses
import zlib
from pathlib import Path

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.core.files import json_list, refuse_existing, user_path
from glt_tf.data.identity import Key
from glt_tf.tasks.clevr.generator.ambiguous import ambiguous_questions
from glt_tf.tasks.clevr.generator.scenes import SLOTS, sample_scenes
from glt_tf.tasks.clevr.generator.writer import write_data_set
from glt_tf.tasks.clevr.scenes import Scene, SceneFile


@dataclasses.dataclass(frozen=True)
class ClevrWriter:
    def write(self, folder: Path, split: str | None, count: int, seed: int) -> list[Path]:
        return write_data_set(folder, "clevr", split or "train", count, seed)


@dataclasses.dataclass(frozen=True)
class ClosureWriter:
    def write(self, folder: Path, split: str | None, count: int, seed: int) -> list[Path]:
        return write_data_set(folder, "closure", split or "val", count, seed)


@dataclasses.dataclass(frozen=True)
class AmbiguousWriter:
    """Questions that may need a question back.

    Attributes:
        scenes: ambiguous: ask about these scenes, not new ones.
    """

    scenes: str | None = None

    def write(self, folder: Path, split: str | None, count: int, seed: int) -> list[Path]:
        rng = np.random.default_rng([seed, zlib.crc32(b"ambiguous")])
        questions = folder / "questions" / "ambiguous_questions.json"
        scenes = user_path(self.scenes) or folder / "scenes" / "CLEVR_val_scenes.json"
        paths = [questions] if self.scenes else [questions, scenes]
        refuse_existing(paths)
        info = {"generator": "glt_tf", "seed": seed}
        if not self.scenes:
            made = sample_scenes(rng, count // 10)
            with json_list(scenes, "scenes", info) as listed:
                for index in range(len(made)):
                    listed.add({"image_index": index} | made.record(index))
        usable = _usable_scenes(SceneFile(scenes))
        found = ambiguous_questions(rng, [scene for *_, scene in usable], count)
        with json_list(questions, "questions", info) as listed:
            for index, record in found:
                key, name, _ = usable[index]
                listed.add({"image_index": key, "image_filename": name} | record)
        return paths


def _usable_scenes(file: SceneFile) -> list[tuple[Key, str | None, Scene]]:
    scenes = [(index, name, file.scene(index, name)) for index, name in file.images()]
    usable = [entry for entry in scenes if 2 <= len(entry[2]) <= SLOTS]
    if not usable:
        raise InputError(f"{file.path}: has no scene of 2 to {SLOTS} objects")
    return usable

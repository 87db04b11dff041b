"""Writes the generated tasks besides CLEVR and CLOSURE: ambiguous questions, arithmetic, ibAbI."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.core.files import atomic_path, json_list, refuse_existing
from glt_tf.data.expressions import MAX_NUMBERS, SYMBOLS
from glt_tf.data.generator import arithmetic
from glt_tf.data.generator.ambiguous import ambiguous_questions
from glt_tf.data.generator.scenes import SLOTS, sample_scenes
from glt_tf.data.scenes import Scene, SceneFile
from glt_tf.data.stories import ibabi

_IBABI_NAMES = {1: "which-actor", 4: "which-room", 7: "which-objects"}
_MOST_NUMBERS = min(24, MAX_NUMBERS)  # Longer expressions are rarely worth 100 or less.


def write_ambiguous(folder: Path, scenes: Path | None, count: int, seed: int) -> list[Path]:
    """About the scenes in a file, or about new ones, which are written too."""
    rng = np.random.default_rng([seed, zlib.crc32(b"ambiguous")])
    paths = [folder / "questions" / "ambiguous_questions.json"]
    paths += [folder / "scenes" / "CLEVR_val_scenes.json"] * (scenes is None)
    refuse_existing(paths)
    info = {"generator": "glt_tf", "seed": seed}
    if scenes is None:
        scenes, made = paths[1], sample_scenes(rng, count // 10)
        with json_list(scenes, "scenes", info) as listed:
            for index in range(len(made)):
                listed.add({"image_index": index} | made.record(index))
    usable = _usable_scenes(SceneFile(scenes))
    found = ambiguous_questions(rng, [scene for *_, scene in usable], count)
    with json_list(paths[0], "questions", info) as listed:
        for index, record in found:
            listed.add(
                {"image_index": usable[index][0], "image_filename": usable[index][1]} | record
            )
    return paths


def write_arithmetic(
    folder: Path, splits: Sequence[str], part: str, numbers: Sequence[int], count: int, seed: int
) -> list[Path]:
    """A file for each split, of the split's own lengths unless `numbers` names others."""
    if not all(arithmetic.FEWEST_HELD_OUT <= length <= _MOST_NUMBERS for length in numbers):
        raise InputError(f"--numbers must be from {arithmetic.FEWEST_HELD_OUT} to {_MOST_NUMBERS}")

    def lines(split: str) -> Iterable[str]:
        rng = np.random.default_rng([seed, zlib.crc32(f"{split} {part}".encode())])
        own = arithmetic.TEST_NUMBERS[split] if part == "test" else arithmetic.TRAIN_NUMBERS
        symbols, values = arithmetic.sample_mixed(rng, split, part, numbers or [own], count)
        for row, value in zip(symbols.tolist(), values, strict=True):
            yield f"{' '.join(SYMBOLS[index] for index in row if index >= 0)} = {value}\n"

    return _write({folder / f"arithmetic_{split}_{part}.txt": lines(split) for split in splits})


def write_ibabi(folder: Path, counts: Mapping[str, int], ratio: float, seed: int) -> list[Path]:
    """For each task, a file of each part in `counts`, named as bAbI's are."""
    if not 0 <= ratio <= 1:
        raise InputError(f"ratio is {ratio}, but must be from 0 to 1")
    return _write(
        {
            folder / f"iqa{task}_{name}_{part.replace('val', 'valid')}.txt": ibabi.as_lines(
                ibabi.ibabi_questions(task, part, count, ratio, seed)
            )
            for task, name in _IBABI_NAMES.items()
            for part, count in counts.items()
        }
    )


def _write(files: Mapping[Path, Iterable[str]]) -> list[Path]:
    refuse_existing(files)
    for path, lines in files.items():
        with atomic_path(path) as partial, partial.open("w", encoding="utf-8") as file:
            file.writelines(lines)
    return list(files)


def _usable_scenes(file: SceneFile) -> list[tuple[int, str | None, Scene]]:
    scenes = [(index, name, file.scene(index)) for index, name in file.images()]
    usable = [entry for entry in scenes if 2 <= len(entry[2]) <= SLOTS]
    if not usable:
        raise InputError(f"{file.path}: has no scene of 2 to {SLOTS} objects")
    return usable

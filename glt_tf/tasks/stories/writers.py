"""Writes ibAbI's files."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from glt_tf.core.errors import InputError
from glt_tf.core.files import write_files
from glt_tf.tasks.stories import ibabi

_IBABI_NAMES = {1: "which-actor", 4: "which-room", 7: "which-objects"}


@dataclasses.dataclass(frozen=True)
class IbabiWriter:
    """By default a training file and a test file for each task.

    Attributes:
        ratio: ibabi: the share of ambiguous problems.
    """

    ratio: float = 0.5

    def write(self, folder: Path, split: str | None, count: int, seed: int) -> list[Path]:
        counts = {split: count} if split else {"train": count, "test": max(count // 10, 1)}
        return write_ibabi(folder, counts, self.ratio, seed)


def write_ibabi(folder: Path, counts: Mapping[str, int], ratio: float, seed: int) -> list[Path]:
    """For each task, a file of each part in `counts`, named as bAbI's are."""
    if not 0 <= ratio <= 1:
        raise InputError(f"ratio is {ratio}, but must be from 0 to 1")
    return write_files(
        {
            folder / f"iqa{task}_{name}_{part.replace('val', 'valid')}.txt": ibabi.as_lines(
                ibabi.ibabi_questions(task, part, count, ratio, seed)
            )
            for task, name in _IBABI_NAMES.items()
            for part, count in counts.items()
        }
    )

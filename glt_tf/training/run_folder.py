"""A training run's folder: its settings, checkpoint and lock."""

import contextlib
import dataclasses
import json
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.core.files import PARTIAL_PREFIX, atomic_path, write_json
from glt_tf.data.stream import Position
from glt_tf.models.saved import FORMAT_VERSION, WEIGHTS_FILE, read_versioned
from glt_tf.training.curriculum import Curriculum

SETTINGS_FILE = "settings.json"
CHECKPOINT_FILE = "checkpoint.npz"
LOGS = "logs"
_LOCK_FILE = ".lock"
_ADVICE = "choose another --model_dir"


@dataclasses.dataclass(frozen=True)
class Progress:
    """All of a run's state that is not an array."""

    curriculum: Curriculum
    position: Position = Position()
    step: int = 0
    seconds: float = 0.0
    best_step: int = 0
    best_accuracy: float = -1.0
    best_loss: float = 0.0
    restarts: int = 0
    extra_steps: int = 0  # taken while the schedule waited, and not counted in `step`
    epoch: int = 0  # as callbacks count them: one ends at each validation


Checkpoint = tuple[Progress, dict[str, np.ndarray]]


def check_free_or_same(folder: Path, settings: dict[str, Any], defaults: dict[str, Any]) -> None:
    """Refuses a folder that holds anything but a run with the same values for `settings`.

    A setting that is newer than the run had the effect of its value in `defaults`.
    """
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder}: is a file, not a folder; {_ADVICE}")
    if not (folder / SETTINGS_FILE).exists():
        leftovers = (_LOCK_FILE, PARTIAL_PREFIX, ".DS_Store", ".gitkeep")
        if any(not path.name.startswith(leftovers) for path in folder.iterdir()):
            raise InputError(f"{folder}: is neither empty nor a training run; {_ADVICE}")
        return
    stored = json.loads(json.dumps(defaults)) | read_versioned(folder / SETTINGS_FILE)
    for name, value in json.loads(json.dumps(settings)).items():
        if stored.get(name) != value:
            raise InputError(
                f"{folder}: holds another run ({name} is {stored.get(name)}, not {value}); "
                f"{_ADVICE}"
            )


def stored_settings(folder: Path) -> dict[str, Any]:
    """Those of the run in `folder`, if there is one."""
    path = folder / SETTINGS_FILE
    return read_versioned(path) if path.is_file() else {}


def predates(folder: Path, setting: str) -> bool:
    """Whether the folder holds a run that was begun before this setting existed."""
    stored = stored_settings(folder)
    return bool(stored) and setting not in stored


@contextlib.contextmanager
def claim(folder: Path, settings: dict[str, Any], defaults: dict[str, Any]) -> Iterator[None]:
    """Holds `folder` for one process. The system releases the lock if the process is killed."""
    check_free_or_same(folder, settings, defaults)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / _LOCK_FILE).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{folder}: another process is training here; {_ADVICE}") from None
    with lock:
        check_free_or_same(folder, settings, defaults)
        if not (folder / SETTINGS_FILE).exists():
            write_json(folder / SETTINGS_FILE, {"format_version": FORMAT_VERSION, **settings})
        yield


def pack(progress: Progress, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """A checkpoint as arrays alone."""
    return {"progress": np.array(json.dumps(dataclasses.asdict(progress))), **arrays}


def unpack(packed: Mapping[str, np.ndarray]) -> Checkpoint:
    arrays = dict(packed)
    fields = json.loads(str(arrays.pop("progress")))
    fields["curriculum"] = Curriculum(**fields["curriculum"])
    fields["position"] = Position(**fields["position"])
    return Progress(**fields), arrays


def save_checkpoint(folder: Path, progress: Progress, arrays: dict[str, np.ndarray]) -> None:
    with atomic_path(folder / CHECKPOINT_FILE) as partial:
        np.savez(partial, **pack(progress, arrays))


def read_checkpoint(folder: Path) -> Checkpoint | None:
    path = folder / CHECKPOINT_FILE
    if not path.exists() and not (folder / WEIGHTS_FILE).exists():
        return None
    try:
        with np.load(path, allow_pickle=False) as stored:
            return unpack(stored)
    except (EOFError, KeyError, OSError, TypeError, ValueError, zipfile.BadZipFile):
        raise InputError(
            f"{path}: missing or damaged; to go on from the best weights, {_ADVICE} "
            f"and add --init_from={folder}"
        ) from None

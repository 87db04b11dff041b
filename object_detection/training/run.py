"""Sets a detector's training up, for CLEVR's scenes or for a user's boxes."""

import contextlib
import dataclasses
import hashlib
import importlib.util
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from glt_tf.core import runtime
from glt_tf.core.errors import InputError
from glt_tf.data.objects import MAX_OBJECTS
from glt_tf.training import run_folder
from object_detection.annotations import scoring as coco_scoring
from object_detection.clevr import scoring
from object_detection.clevr.labels import read_labelled
from object_detection.detector import Detector
from object_detection.training.settings import NetworkSettings, OutputSettings

_DEFAULTS = dataclasses.asdict(NetworkSettings())  # for settings that are newer than a run
_CORRECTED = "corrected_boxes"  # in the settings of runs after release 0.1
_Item = TypeVar("_Item")


def train_on_scenes(
    model_dir: str | Path,
    sets: Sequence[tuple[Path, Path]],
    settings: NetworkSettings,
    output: OutputSettings,
    exclude: Collection[str] = (),
) -> tuple[float, list[dict[str, Any]]]:
    """Trains a detector in `model_dir`, or resumes the same run there.

    Args:
        model_dir: Becomes a folder that `Detector` loads.
        sets: Each is a folder of images, and their scenes.
        settings: The networks and the recipe.
        output: May differ from the last time, which only freezes the networks again.
        exclude: The stems of images that are neither trained nor validated on.

    Returns:
        The seconds of training, and the scores on each set's held-out images.
    """
    if output.max_objects > MAX_OBJECTS:
        raise InputError(f"max_objects must be from 1 to {MAX_OBJECTS} for CLEVR's scenes")
    folder = _check_folder(model_dir, settings)
    splits = [_split(read_labelled(*paths, exclude), settings.validation_images) for paths in sets]
    training = [pictures for pictures, _ in splits]
    labels = ((x.path, x.scene.values.tobytes()) for pictures in training for x in pictures)
    with _claim(folder, settings, labels, {}):
        runtime.start_tensorflow()
        from object_detection.training.fitting import fit_to_scenes

        seconds = fit_to_scenes(folder, training, settings, output)
    detector = Detector(folder)
    found = ([(item, detector.see(item.path)) for item in held_out] for _, held_out in splits)
    return seconds, list(map(scoring.score, found))


def train_on_boxes(
    model_dir: str | Path,
    annotations: Path,
    images: Path | None,
    settings: NetworkSettings,
    output: OutputSettings,
    exclude: Collection[str] = (),
    boxes_on: str | None = None,
) -> tuple[float, dict[str, Any]]:
    """As `train_on_scenes`. It scores the annotations' val split, or else holds out."""
    from object_detection.annotations.splits import Annotations  # Only boxes need globox.

    folder = _check_folder(model_dir, settings)
    as_written = run_folder.predates(folder, _CORRECTED)
    given = Annotations(annotations, images, boxes_on, as_written)
    training = given.read("train", exclude)
    if given.held_out("val"):
        held_out = given.read("val", exclude)
    else:
        training, held_out = _split(training, settings.validation_images)
    if not any(item.names for item in training):
        raise InputError(f"{annotations}: every picture with a box is held out; add more")
    labels = ((x.path, x.boxes.tobytes() + ascii(x.names).encode()) for x in training)
    with _claim(folder, settings, labels, {} if as_written else {_CORRECTED: True}):
        runtime.start_tensorflow()
        from object_detection.training.fitting import fit_to_boxes

        seconds = fit_to_boxes(folder, training, settings, output)
    detector = Detector(folder)
    return seconds, coco_scoring.score((item, detector.see(item.path)) for item in held_out)


def _identity(folder: Path, settings: NetworkSettings) -> dict[str, Any]:
    identity = dataclasses.asdict(settings)
    del identity["mixed_precision"]
    unpinned = (settings.backbone_weights or "").partition("@")[0]
    if run_folder.stored_settings(folder).get("backbone_weights") == unpinned:
        identity["backbone_weights"] = unpinned  # The run began before a revision was named.
    return identity


def _check_folder(model_dir: str | Path, settings: NetworkSettings) -> Path:
    if not importlib.util.find_spec("official"):
        raise InputError('training a detector needs tf-models: pip install ".[detector]"')
    folder = Path(model_dir).expanduser()
    run_folder.check_free_or_same(folder, _identity(folder, settings), _DEFAULTS)
    return folder


def _claim(
    folder: Path,
    settings: NetworkSettings,
    labels: Iterable[tuple[Path, bytes]],
    more: dict[str, bool],
) -> contextlib.AbstractContextManager[None]:
    digest = hashlib.sha256()
    for path, content in labels:
        digest.update(path.stem.encode(errors="replace") + content)
    identity = _identity(folder, settings) | more | {"data": digest.hexdigest()[:16]}
    return run_folder.claim(folder, identity, _DEFAULTS)


def _split(pictures: list[_Item], held_out: int) -> tuple[list[_Item], list[_Item]]:
    """At most a quarter is held out."""
    order = np.random.default_rng(0).permutation(len(pictures))
    parts = np.split(order, [min(held_out, len(pictures) // 4)])
    return [pictures[i] for i in parts[1]], [pictures[i] for i in parts[0]]

"""Reads what run folders say about their results, and groups the seeds of one experiment."""

import dataclasses
import itertools
import json
import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from glt_tf.core import runtime
from glt_tf.core.errors import InputError
from glt_tf.core.reading import parse_json
from glt_tf.models.config import ARCHITECTURES
from glt_tf.models.saved import read_versioned
from glt_tf.training import run_folder
from glt_tf.training.settings import TrainSettings

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Run:
    folder: Path
    settings: dict[str, Any]
    progress: run_folder.Progress
    reports: dict[str, dict[str, Any]]  # by the file's name

    @property
    def examples(self) -> int:
        return int(self.progress.step * self.settings["batch_size"])

    def validation_curve(self) -> dict[int, float]:
        """Accuracy by examples seen. After a restart, only the new start's."""
        runtime.import_tensorflow()
        import tensorflow as tf
        from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

        curve: dict[int, float] = {}
        for file in sorted((self.folder / run_folder.LOGS).glob("events.*")):
            for event in EventFileLoader(str(file)).Load():
                for value in event.summary.value:
                    if value.tag == "validation/accuracy":
                        seen = event.step * self.settings["batch_size"]
                        curve = {x: y for x, y in curve.items() if x < seen}
                        curve[seen] = float(tf.make_ndarray(value.tensor))
        return curve


def gather(paths: Iterable[Path]) -> dict[str, list[Run]]:
    """The runs at or under `paths`, by experiment."""
    folders: dict[Path, Path] = {}
    for path in paths:
        files = sorted(path.rglob(run_folder.SETTINGS_FILE))
        found = [file.parent for file in files if (file.parent / "model.json").exists()]
        if not found:
            raise InputError(f"{path}: {'holds no run' if path.is_dir() else 'no such folder'}")
        folders |= {folder.resolve(): folder for folder in found}
    experiments: dict[str, list[Run]] = {}
    for folder in folders.values():
        try:
            run = _read(folder)
        except InputError as error:
            _log.warning("left out a run: %s", error)
            continue
        shared = {name: value for name, value in run.settings.items() if name != "seed"}
        experiments.setdefault(json.dumps([shared, run.examples], sort_keys=True), []).append(run)
    if not experiments:
        raise InputError("none of the runs could be read")
    names = list(map(_name, experiments.values()))
    return {
        name if names.count(name) == 1 else str(runs[0].folder): runs
        for name, runs in zip(names, experiments.values(), strict=True)
    }


def _read(folder: Path) -> Run:
    checkpoint = run_folder.read_checkpoint(folder)
    if checkpoint is None or checkpoint[0].best_accuracy < 0:
        raise InputError(f"{folder}: has not been validated yet")
    reports = {}
    for file in sorted([*folder.glob("*.json"), *folder.glob("*/*.json")]):
        report = parse_json(file)
        if isinstance(report, dict) and {"accuracy", "by_group"} <= report.keys():
            reports[file.stem] = report
    stored = read_versioned(folder / run_folder.SETTINGS_FILE)
    return Run(folder, _with_defaults(stored), checkpoint[0], reports)


def _with_defaults(stored: dict[str, Any]) -> dict[str, Any]:
    """A setting that is newer than the run had the effect of its default."""
    config = ARCHITECTURES[stored.get("architecture", "glt")]()
    return dataclasses.asdict(TrainSettings()) | dataclasses.asdict(config) | stored


def _name(runs: list[Run]) -> str:
    """What the folders' names have in common, without the seed."""
    names = [run.folder.resolve().name for run in runs]
    columns = itertools.takewhile(lambda each: len(set(each)) == 1, zip(*names, strict=False))
    start = "".join(each[0] for each in columns)
    shared = re.sub(r"[\W_]*(seed)?[\W_]*$", "", start)
    return names[0] if len(runs) == 1 else shared or runs[0].folder.resolve().parent.name

"""Divides an extraction into parts, so that it resumes and several processes can share it."""

import abc
import concurrent.futures
import hashlib
import logging
import shutil
from pathlib import Path

import filelock
import tqdm

from glt_tf.core.errors import InputError
from glt_tf.core.files import announce_space
from glt_tf.core.runtime import available_cores
from glt_tf.data.detections import Detections
from glt_tf.data.picture_folder import ImageFolder
from object_detection.detector import GRAPH_FILE, Detector

PART_SIZE = 64  # pictures
_log = logging.getLogger("glt_tf.detection")


class Extraction(abc.ABC):
    """Writes small complete parts beside `output`. The process that finishes the last joins them.

    The name of the `job` changes with the pictures, the detector and the `options`.
    """

    suffix: str  # of a part
    kind: str  # of the vectors that are wanted

    def __init__(self, detector: Detector, folder: ImageFolder, output: Path, options: str) -> None:
        self.detector, self.folder, self.output = detector, folder, output
        names = "\n".join(str(file.relative_to(folder.path)) for file in folder.files)
        identity = f"{options}\n{names}".encode(errors="replace")
        graph = (detector.folder / GRAPH_FILE).read_bytes()
        self.job = hashlib.sha256(identity + graph).hexdigest()[:16]
        self._parts = output.with_name(f"{output.name}.parts")

    @abc.abstractmethod
    def _wrote_output(self) -> bool:
        """Whether the existing `output` is this job's."""

    @abc.abstractmethod
    def _object_bytes(self) -> int:
        """About how much space one object takes."""

    @abc.abstractmethod
    def _write_part(self, path: Path, found: dict[Path, Detections | None]) -> None:
        """From each picture's detections, or None if it cannot be read."""

    @abc.abstractmethod
    def _join(self, parts: list[Path]) -> None:
        """Writes `output`."""

    def is_begun(self) -> bool:
        """Whether this job has written `output`, or a part of it."""
        if self.output.exists():
            return self._wrote_output()
        return any(self._parts.glob(f"{self.job}-*"))

    def run(self, shard: tuple[int, int] = (0, 1)) -> bool:
        """Does this shard's missing parts. Returns whether `output` is complete."""
        output, files = self.output, self.folder.files
        if output.exists():
            if self._wrote_output():
                return True
            raise InputError(
                f"{output}: exists already, and holds something else; choose another --output"
            )
        parts = {
            self._parts / f"{self.job}-{number}{self.suffix}": files[start : start + PART_SIZE]
            for number, start in enumerate(range(0, len(files), PART_SIZE))
        }
        if set(self._parts.glob("[!.]*")) - set(parts):
            raise InputError(
                f"{self._parts}: is from other images or another detector; choose another --output"
            )
        todo = [path for path in list(parts)[shard[0] :: shard[1]] if not path.exists()]
        count = sum(len(parts[path]) for path in todo)
        size = self._object_bytes() * self.detector.max_objects
        announce_space(output, size * (len(files) + count))  # The parts stay until it is whole.
        if todo:
            _ = self.detector.outputs  # A damaged detector is not an unreadable picture.
        bar = tqdm.tqdm(total=count, unit=" images", delay=2, disable=None)
        with bar, concurrent.futures.ThreadPoolExecutor(min(available_cores(), 8)) as pool:
            for path in todo:
                found = pool.map(self._see, parts[path])
                self._write_part(path, dict(zip(parts[path], found, strict=True)))
                bar.update(len(parts[path]))
        with filelock.FileLock(output.with_name(f".{output.name}.lock")):
            if not output.exists() and all(path.exists() for path in parts):
                self._join(list(parts))
                shutil.rmtree(self._parts)
        return output.exists()

    def _see(self, file: Path) -> Detections | None:
        try:
            return self.detector.see(file, self.kind)
        except InputError as error:
            _log.warning("%s", error)
            return None

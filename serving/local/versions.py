"""Serves the highest version that loads, and follows the folder as it changes."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from glt_tf.exporting.versions import list_versions
from serving.local.asking import Asker
from serving.local.servable import Servable

_log = logging.getLogger("glt_tf.serving")


class Served(NamedTuple):
    version: int
    servable: Servable
    asker: Asker


class Versions:
    """`refresh` may run on another thread: it replaces `served` and `ended` whole.

    Attributes:
        served: None until a version has loaded.
        ended: The versions that were served before, with "", or that failed, with the reason.
    """

    def __init__(
        self, base: Path, load: Callable[[Path], Servable], only: int | None = None
    ) -> None:
        """With `only`, no other version is served."""
        self._base, self._load, self._only = base, load, only
        self._failed: dict[int, object] = {}  # each one's files when it failed
        self.served: Served | None = None
        self.ended: dict[int, str] = {}

    def refresh(self) -> None:
        """The old version serves until a new one has loaded and warmed up."""
        try:
            for version, folder in sorted(list_versions(self._base).items(), reverse=True):
                if self._only not in (None, version):
                    continue
                if (self.served and self.served.version == version) or self._try(version, folder):
                    return
        except OSError:  # The folder is being changed. The next refresh sees the result.
            return

    def _try(self, version: int, folder: Path) -> bool:
        """A version that failed is tried again only once its files have changed."""
        stats = {path: path.stat() for path in folder.rglob("*")}
        files = {path: (stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}
        if self._failed.get(version) == files:
            return False
        try:
            servable = self._load(folder)
            asker = Asker.of_export(servable)
        except Exception as error:  # A damaged SavedModel can raise nearly anything.
            reason = (str(error).strip() or type(error).__name__).splitlines()[0]
            _log.warning("%s: cannot be loaded: %s", folder, reason)
            self._failed[version] = files
            self.ended = self.ended | {version: reason}
            return False
        before = {self.served.version: ""} if self.served else {}
        self.served = Served(version, servable, asker)
        self.ended = {v: reason for v, reason in (self.ended | before).items() if v != version}
        _log.info("Loaded version %d from %s", version, folder)
        return True

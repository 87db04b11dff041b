"""Serves the highest version that is whole and warm, and follows the folder as it changes."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from glt_tf.exporting.versions import list_versions
from serving.local.asking import Asker
from serving.local.servable import Servable

_Files = dict[Path, tuple[int, int]]  # each one's size and time of change
_log = logging.getLogger("glt_tf.serving")


class Served(NamedTuple):
    version: int
    servable: Servable
    asker: Asker
    is_whole: bool = True


class Versions:
    """`refresh` may run on another thread: it replaces `served` and `ended` whole.

    Args:
        base: The folder that holds the versions.
        load: Opens a version, or raises.
        finish: Makes its `:ask` ready. If this raises, the version is not whole, and is served
            only while there is nothing else.
        only: No other version is served.

    Attributes:
        served: None until a version has loaded.
        ended: The versions that were served before, with "", or that failed, with the reason.
    """

    def __init__(
        self,
        base: Path,
        load: Callable[[Path], tuple[Servable, Asker]],
        finish: Callable[[Servable, Asker], None],
        only: int | None = None,
    ) -> None:
        self.base, self._load, self._finish, self._only = base, load, finish, only
        self._seen: dict[int, _Files] = {}  # at the last refresh
        self._tried: dict[int, _Files] = {}
        self.served: Served | None = None
        self.ended: dict[int, str] = {}

    def refresh(self) -> None:
        """Loads a version, or the served one again, once its files have changed and settled."""
        is_first = not self.served
        try:
            for version, folder in sorted(list_versions(self.base).items(), reverse=True):
                if self._only not in (None, version):
                    continue
                files = _files(folder)
                is_settled = is_first or self._seen.get(version) == files
                self._seen[version] = files
                if is_settled and self._tried.get(version) != files:
                    self._tried[version] = files
                    self._try(version, folder)
                if self.served and self.served.version == version and self.served.is_whole:
                    return
        except OSError:  # The folder is being changed. The next refresh sees the result.
            return

    def _try(self, version: int, folder: Path) -> None:
        loaded = None
        try:
            loaded = self._load(folder)
            self._finish(*loaded)
        except Exception as error:  # A damaged SavedModel can raise nearly anything.
            reason = (str(error).strip() or type(error).__name__).splitlines()[0]
            if loaded and not self.served:
                _log.warning("%s: is served for now, although %s", folder, reason)
                self._serve(Served(version, *loaded, is_whole=False))
            else:
                _log.warning("%s: cannot be loaded: %s", folder, reason)
                self.ended = self.ended | {version: reason}
            return
        self._serve(Served(version, *loaded))
        _log.info("Loaded version %d from %s", version, folder)

    def _serve(self, new: Served) -> None:
        ended = dict(self.ended)
        if self.served and self.served.version != new.version:
            ended[self.served.version] = ""
            del self._tried[self.served.version]  # A rollback loads it again.
        ended.pop(new.version, None)
        self.served, self.ended = new, ended


def _files(folder: Path) -> _Files:
    stats = {path: path.stat() for path in folder.rglob("*")}
    return {path: (stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}

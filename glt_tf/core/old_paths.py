"""The import hook that keeps every module of an earlier release importable, with its names."""

import functools
import importlib
import importlib.util
import pkgutil
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from glt_tf.core.moves import MOVES

_RENAMING = {old.partition(":")[0] for old in MOVES if ":" in old}
_PACKAGES = {old.partition(":")[0].rpartition(".")[0] for old in MOVES}


def install(package: str = "glt_tf") -> None:
    """Each top-level package calls this, as its own import may begin before the hook exists."""
    if not any(map(_is_ours, sys.meta_path)):
        sys.meta_path.insert(0, _Finder())
    for name in sys.modules.keys() & {package, *MOVES, *_RENAMING}:
        _add_old_names(sys.modules[name])


def _is_ours(finder: object) -> bool:
    """By name, as importing the package afresh makes a second class."""
    return type(finder).__module__ == __name__


def _add_old_names(module: ModuleType) -> None:
    vars(module).setdefault("__getattr__", functools.partial(look_up, module.__name__))


def _homes(module: str) -> Sequence[str]:
    package, _, child = module.rpartition(".")
    if module not in MOVES and (moved := MOVES.get(f"{package}.*")):
        return [f"{moved}.{child}"] if importlib.util.find_spec(f"{moved}.{child}") else []
    homes = MOVES.get(module, ())
    return [homes] if isinstance(homes, str) else homes


def look_up(module: str, name: str) -> Any:
    """A module's `__getattr__`, for the names that have left it."""
    if renamed := MOVES.get(f"{module}:{name}"):
        return pkgutil.resolve_name(str(renamed))
    if _homes(f"{module}.{name}"):
        return importlib.import_module(f"{module}.{name}")
    homes = map(importlib.import_module, _homes(module))
    if name == "__all__":  # for `import *`
        names = [name for home in (sys.modules[module], *homes) for name in vars(home)]
        names += [old.partition(":")[2] for old in MOVES if old.startswith(f"{module}:")]
        return [name for name in names if not name.startswith("_")]
    for home in () if name.startswith("__") else homes:
        if name in vars(home):
            return getattr(home, name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not (name in _RENAMING or name in _PACKAGES or _homes(name)):
            return None
        others = (finder for finder in sys.meta_path if not _is_ours(finder))
        spec = next(filter(None, (finder.find_spec(name, path) for finder in others)), None)
        if spec and spec.loader and spec.has_location:
            spec.loader = _Remaining(spec.loader)
            return spec
        return ModuleSpec(name, _Gone(), is_package=name in _PACKAGES)


class _Remaining(Loader):
    """Loads a module that still exists, and adds the names that have left it."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        _add_old_names(module)


class _Gone(Loader):
    """A module that moved whole is the new module itself, so that patching it has its effect."""

    def exec_module(self, module: ModuleType) -> None:
        name, homes = module.__name__, _homes(module.__name__)
        if len(homes) == 1 and name not in _RENAMING and not hasattr(module, "__path__"):
            sys.modules[name] = importlib.import_module(homes[0])
        else:
            _add_old_names(module)

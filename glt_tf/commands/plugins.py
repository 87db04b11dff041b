"""Imports the modules that register a user's parts and tasks."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from glt_tf.core import runtime
from glt_tf.core.errors import InputError
from glt_tf.core.files import note_inputs
from glt_tf.core.reading import require_file


def define_plugins_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_list("plugins", [], "Python modules or .py files to import first.", values)


def import_plugins(arguments: Sequence[str]) -> None:
    """This comes before the other flags are parsed, as a plugin may add flags and choices."""
    early = flags.FlagValues()
    define_plugins_flag(early)
    early(arguments, known_only=True)
    for name in filter(None, early.plugins):
        path = Path(name).expanduser().resolve() if name.endswith(".py") else None
        if path:
            require_file(path)
        folder, module = (path.parent, path.stem) if path else (Path.cwd(), name)
        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
        importlib.invalidate_caches()
        with runtime.quiet_imports():
            _import(module, path)
    if early.plugins:  # A plugin may import more of the user's files.
        sources = (getattr(x, "__dict__", {}).get("__file__") for x in list(sys.modules.values()))
        note_inputs(*(Path(source) for source in sources if isinstance(source, str)))


def _import(module: str, path: Path | None) -> None:
    """Only a missing module is the command's error. A plugin's own errors keep their traceback."""
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError) as error:
        missing = getattr(error, "name", None)
        if missing and not f"{module}.".startswith(f"{missing}."):
            raise  # It is something that the plugin's package imports.
        spec = None
    if spec is None:
        raise InputError(f"--plugins: no module named {module!r}")
    if path and Path(spec.origin or "").resolve() != path:
        raise InputError(f"{path}: another module is named {module!r}; rename the file")
    importlib.import_module(module)

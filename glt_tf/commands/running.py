"""Runs a command: its flags, its log, and its errors as one line each."""

import contextlib
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType

from absl import flags

from glt_tf.commands.flag_files import expand_flag_files
from glt_tf.commands.plugins import import_plugins
from glt_tf.core import files
from glt_tf.core.errors import FailedError, InputError

_HELP_FLAGS = {"-h", "-help", "--help", "--helpfull", "--helpshort"}
_OUTPUT_FLAGS = ("output", "report", "html")  # Each names one file to write.
_log = logging.getLogger("glt_tf")


def run_module(command: ModuleType) -> None:
    """Runs a module's `main` with its `FLAGS`, which start from their defaults each time."""
    for name in command.FLAGS:
        command.FLAGS[name].unparse()
    run(command.main, command.FLAGS, command.__doc__, getattr(command, "define_task_flags", None))


def run(
    main: Callable[[], None],
    values: flags.FlagValues,
    description: str | None,
    after_plugins: Callable[[], None] | None = None,
) -> None:
    """Parses the command line into `values`, calls `main` and exits."""
    if _HELP_FLAGS.intersection(sys.argv[1:]):
        lines = values.get_help(include_special_flags=False).splitlines()
        print(description, *(line for line in lines if line.startswith(" ")), sep="\n")
        print("  --flagfile: Reads more flags from a file, one on each line.")
        return
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    _log.handlers = [_BesideProgressBar()]
    _log.setLevel(logging.INFO)
    _log.propagate = False
    try:
        with files.protecting_inputs():
            _parse(values, after_plugins)
            outputs = _name_files(values)
            with _interruptible() if outputs else contextlib.nullcontext():
                main()
        sys.stdout.flush()
    except BrokenPipeError:  # as in `... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, flags.Error) as error:
        _fail(str(error), 2)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except MemoryError:
        _fail("out of memory", 1)
    except FailedError as error:
        _fail(str(error), 1)
    except KeyboardInterrupt:
        sys.exit(130)


def _parse(values: flags.FlagValues, after_plugins: Callable[[], None] | None) -> None:
    arguments = [sys.argv[0], *expand_flag_files(sys.argv[1:])]
    if "plugins" in values:
        import_plugins(arguments)
    if after_plugins:
        after_plugins()
    if extra := values(arguments)[1:]:
        raise InputError(f"unexpected argument {extra[0]!r}; flags are written --name=value")


def _name_files(values: flags.FlagValues) -> list[Path]:
    """Returns the outputs. Any other file that a flag names is an input, whatever reads it."""
    given = {name: values[name].value for name in values if values[name].present}
    paths = {name: Path(os.path.expanduser(x)) for name, x in given.items() if x and type(x) is str}
    outputs = [paths.pop(name) for name in _OUTPUT_FLAGS if name in paths]
    files.plan_outputs(outputs, paths.get("model_dir"))
    files.note_inputs(Path("/dev/stdin"), *paths.values())
    return outputs


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """Has `kill` stop the work as Ctrl-C does, which leaves no temporary file."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _fail(message: str, status: int) -> None:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(status)


class _BesideProgressBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        import tqdm

        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        tqdm.tqdm.write(prefix + record.getMessage(), file=sys.stderr)

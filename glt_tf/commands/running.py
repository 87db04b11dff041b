"""Runs a command: its flags, its log, and its errors as one line each."""

import contextlib
import logging
import os
import signal
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType

from absl import flags

from glt_tf.commands.flag_files import Bundled, expand_flag_files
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
    hooks = (getattr(command, name, None) for name in ("define_task_flags", "flag_topics"))
    run(command.main, command.FLAGS, command.__doc__, *hooks)


def run(
    main: Callable[[], None],
    values: flags.FlagValues,
    description: str | None,
    after_plugins: Callable[[], None] | None = None,
    topics: Callable[[], Mapping[str, Iterable[str]]] | None = None,
) -> None:
    """Parses the command line into `values`, calls `main` and exits.

    `topics` gives --help its headings, each with the names of its flags.
    """
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    _log.handlers = [_BesideProgressBar()]
    _log.setLevel(logging.INFO)
    _log.propagate = False
    try:
        with files.protecting_inputs():
            arguments = [sys.argv[0], *expand_flag_files(sys.argv[1:])]
            if "plugins" in values:
                import_plugins(arguments)
            if after_plugins:
                after_plugins()
            if _HELP_FLAGS.intersection(arguments):
                print(description)
                _print_flags(values, topics() if topics else {})
            else:
                _parse(values, arguments)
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


def _name_files(values: flags.FlagValues) -> list[Path]:
    """Returns the outputs. Any other file that a flag names is an input, whatever reads it."""
    given = {name: values[name].value for name in values if not values[name].using_default_value}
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


def _parse(values: flags.FlagValues, arguments: list[str]) -> None:
    """Afterwards a flag is `present` only if the user wrote it."""
    if extra := values(arguments)[1:]:
        raise InputError(f"unexpected argument {extra[0]!r}; flags are written --name=value")
    for argument in arguments:
        name = argument.lstrip("-").partition("=")[0]
        if isinstance(argument, Bundled) and name in values:
            values[name].present -= 1


def _print_flags(values: flags.FlagValues, topics: Mapping[str, Iterable[str]]) -> None:
    """Flags without a topic come first."""
    with_topic = {name for names in topics.values() for name in names}
    for name in sorted(set(values) - with_topic):
        print(_flag_help(values[name]))
    print("  --flagfile: Reads more flags from a file, one on each line.")
    for topic, names in topics.items():
        print(f"\n{topic}:", *(_flag_help(values[name]) for name in names), sep="\n")


def _flag_help(flag: flags.Flag) -> str:
    text = f"--{'[no]' if flag.boolean else ''}{flag.name}: {flag.help}"
    if flag.default not in (None, "", []):
        text += f" (default: {flag.default_as_str})"
    return textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="      ")


def _fail(message: str, status: int) -> None:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(status)


class _BesideProgressBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        import tqdm

        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        tqdm.tqdm.write(prefix + record.getMessage(), file=sys.stderr)

"""What the commands share: flag files, common flags and one-line errors."""

import dataclasses
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from glt_tf.core.detection import BUNDLED_DETECTOR
from glt_tf.core.errors import FailedError, InputError
from glt_tf.core.files import open_text
from glt_tf.models.config import BACKENDS
from glt_tf.progress import warn_of_unknown_words as warn_of_unknown_words
from glt_tf.progress import with_progress as with_progress

if TYPE_CHECKING:
    from glt_tf.data.sources import ObjectSource

DEFINE: dict[type, Any] = {
    str: flags.DEFINE_string,
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    tuple: flags.DEFINE_list,
}
_PACKAGE = Path(__file__).parent
# An installed package holds the flag files; a checkout has them beside it.
_CONFIG_FOLDERS = (_PACKAGE / "configs", _PACKAGE.parent / "configs")
_HELP_FLAGS = {"-h", "-help", "--help", "--helpfull", "--helpshort"}
_log = logging.getLogger("glt_tf")


def run(main: Callable[[], None], values: flags.FlagValues, description: str | None) -> None:
    """Parses the command line into `values`, calls `main` and exits."""
    if _HELP_FLAGS.intersection(sys.argv[1:]):
        print(description, values.get_help(include_special_flags=False).split("\n", 2)[2], sep="\n")
        print("  --flagfile: Reads more flags from a file, one on each line.")
        return
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    _log.handlers = [_BesideProgressBar()]
    _log.setLevel(logging.INFO)
    _log.propagate = False
    try:
        extra = values([sys.argv[0], *_expand_flag_files(sys.argv[1:])])[1:]
        if extra:
            raise InputError(f"unexpected argument {extra[0]!r}; flags are written --name=value")
        main()
        sys.stdout.flush()
    except BrokenPipeError:  # as in `... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, flags.Error) as error:
        _fail(str(error), 2)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except FailedError as error:
        _fail(str(error), 1)
    except KeyboardInterrupt:
        sys.exit(130)


def _fail(message: str, status: int) -> None:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(status)


class _BesideProgressBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        import tqdm

        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        tqdm.tqdm.write(prefix + record.getMessage(), file=sys.stderr)


def _expand_flag_files(arguments: Sequence[str], inside: tuple[Path, ...] = ()) -> Iterator[str]:
    """As absl does it, but also for the bundled files and for any text encoding."""
    remaining = iter(arguments)
    for argument in remaining:
        name, equals, value = argument.partition("=")
        if name not in ("--flagfile", "-flagfile"):
            yield argument
            continue
        path = _find_flag_file(Path(value if equals else next(remaining, "")).expanduser())
        if path.resolve() in inside:
            raise InputError(f"{path}: the flag file includes itself")
        with open_text(path) as text:
            lines = [line.strip() for line in text]
        for number, line in enumerate(lines, 1):
            if line and not line.startswith(("-", "#", "//")):
                raise InputError(f"{path}, line {number}: neither a --flag nor a comment")
        listed = [line for line in lines if line.startswith("-")]
        yield from _expand_flag_files(listed, (*inside, path.resolve()))


def _find_flag_file(path: Path) -> Path:
    """`configs/NAME.flags` means the bundled file wherever no such file exists."""
    if not path.exists() and path.parent == Path("configs"):
        return next((f / path.name for f in _CONFIG_FOLDERS if (f / path.name).is_file()), path)
    return path


def require(values: flags.FlagValues, *names: str) -> None:
    for name in names:
        if values[name].value in (None, ""):
            raise InputError(f"--{name} is required; see --help")


def define_fields(values: flags.FlagValues, texts: dict[type, dict[str, str]]) -> None:
    """Makes a flag of each dataclass's every field, with its default and this help text."""
    for group, help_texts in texts.items():
        for field in dataclasses.fields(group):
            if field.name in values:  # Several dataclasses share it.
                continue
            define = DEFINE.get(type(field.default), flags.DEFINE_string)
            default = list(field.default) if isinstance(field.default, tuple) else field.default
            define(field.name, default, help_texts[field.name], flag_values=values)


def from_flags(values: flags.FlagValues, group: type) -> Any:
    """The dataclass whose fields `define_fields` made into flags."""
    given = {field.name: values[field.name].value for field in dataclasses.fields(group)}
    return group(**{k: tuple(v) if isinstance(v, list) else v for k, v in given.items()})


def define_model_flags(values: flags.FlagValues) -> None:
    """The flags of every command that answers questions."""
    flags.DEFINE_string(
        "model", None, "A run folder or a bundled model. By default the one that suits.", values
    )
    define_detector_flag(values)
    define_source_flags(values)


def define_source_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("scenes", None, "Scene graphs in CLEVR's JSON format.", values)
    flags.DEFINE_string("features", None, "An HDF5 feature file, in place of --scenes.", values)
    flags.DEFINE_string("images", None, "A folder of pictures, in place of --scenes.", values)


def define_detector_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "detector", BUNDLED_DETECTOR, "A detector's folder. By default the bundled one.", values
    )


def define_batch_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "questions",
        None,
        "CLEVR JSON, JSON Lines, bAbI text, or an expression on each line.",
        values,
    )
    flags.DEFINE_string(
        "output", None, "Where to write. A .jsonl file gets confidence and unknown words.", values
    )


def define_dialogue_flags(values: flags.FlagValues) -> None:
    """The flags of the commands that take one question at a time."""
    flags.DEFINE_string("image", None, "A PNG or JPEG picture, in place of --scenes.", values)
    flags.DEFINE_integer(
        "image_index", None, "Which of --scenes, --features or --images.", 0, None, values
    )
    flags.DEFINE_string("story", None, "A text file, in place of a scene.", values)
    flags.DEFINE_string("question", None, "The question.", values)
    flags.DEFINE_multi_string("feedback", [], "The reply, if the model asks back.", values)
    flags.DEFINE_bool("json", False, "Print one JSON object for each question.", values)
    define_ask_back_flag(values)


def define_ask_back_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_bool("ask_back", None, "Whether the model may ask what is meant.", values)


def given(values: flags.FlagValues, *names: str) -> list[str]:
    """Those of the flags that have a value."""
    return [name for name in names if name in values and values[name].value]


def define_backend_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_enum("backend", "auto", BACKENDS, "auto is xla on a GPU, else kernel.", values)


def open_objects(
    values: flags.FlagValues, open_images: Callable[[Path], "ObjectSource"]
) -> "ObjectSource":
    """Opens whichever of the flags from `define_source_flags` is given."""
    from glt_tf.data.sources import open_source

    if sum(bool(values[name].value) for name in ("scenes", "features", "images")) != 1:
        raise InputError("give exactly one of --scenes, --features and --images")
    if values.images:
        return open_images(Path(values.images).expanduser())
    return open_source(values.scenes, values.features)


def parse_shard(text: str) -> tuple[int, int]:
    """Reads a --shard flag: "1/4" is the second of four."""
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and int(index) < int(count)):
        raise InputError(f"--shard is {text!r}; write I/N with I from 0 to N - 1, as in 0/4")
    return int(index), int(count)


def refuse_overwriting(output: Path, *inputs: str | None) -> None:
    from glt_tf.data.questions import list_question_files
    from glt_tf.data.stories.files import story_files

    for given in filter(None, inputs if output.exists() else ()):
        source = Path(given).expanduser()
        for path in (*list_question_files(source)[0], *story_files(source)):
            if path.exists() and output.samefile(path):
                raise InputError(f"{output}: is an input too, and would be overwritten")

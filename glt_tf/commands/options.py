"""The flags that several commands share."""

from absl import flags

from glt_tf.commands.plugins import define_plugins_flag
from glt_tf.core.errors import InputError
from glt_tf.data.detector import BUNDLED_DETECTOR
from glt_tf.models.config import BACKENDS


def require(values: flags.FlagValues, *names: str) -> None:
    for name in names:
        if values[name].value in (None, "", []):
            raise InputError(f"--{name} is required; see --help")


def given(values: flags.FlagValues, *names: str) -> list[str]:
    """Those of the flags that have a value."""
    return [name for name in names if name in values and values[name].value]


def define_model_flags(values: flags.FlagValues) -> None:
    """The flags of every command that answers questions."""
    flags.DEFINE_string(
        "model", None, "A run folder or a bundled model. By default the one that suits.", values
    )
    define_plugins_flag(values)
    define_detector_flag(values)
    define_source_flags(values)


def define_source_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("scenes", None, "Scene graphs: your own, GQA's or CLEVR's.", values)
    flags.DEFINE_string("glossary", None, "Kinds, keys and synonyms for your labels.", values)
    flags.DEFINE_bool("photographs", False, "--scenes are graphs of photographs.", values)
    flags.DEFINE_string("features", None, "An HDF5 feature file, in place of --scenes.", values)
    flags.DEFINE_string("images", None, "A folder of pictures, in place of --scenes.", values)
    flags.DEFINE_string("image", None, "A picture, in place of --scenes.", values)
    flags.DEFINE_integer(
        "image_index", None, "Which of --scenes, --features or --images.", 0, None, values
    )
    flags.DEFINE_string("scene", None, "Which of --scenes, by its id.", values)


def define_detector_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "detector",
        BUNDLED_DETECTOR,
        "A detector's folder, or photos. By default the one that suits.",
        values,
    )


def define_batch_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "questions",
        None,
        "JSON, JSON Lines, CSV, TSV, bAbI text, or a question on each line; .gz or .zip too.",
        values,
    )
    flags.DEFINE_string(
        "output",
        None,
        "Where to write. A .jsonl, .csv or .tsv file gets ids, confidence and doubts.",
        values,
    )
    define_guess_flag(values)


def define_guess_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_bool(
        "guess", False, 'Take the best guess for a declined question, not "unknown".', values
    )


def define_dialogue_flags(values: flags.FlagValues) -> None:
    """The flags of the commands that take one question at a time."""
    flags.DEFINE_string("story", None, "A text file, in place of a scene.", values)
    flags.DEFINE_string("question", None, "The question.", values)
    flags.DEFINE_multi_string("feedback", [], "The reply, if the model asks back.", values)
    flags.DEFINE_bool("json", False, "Print one JSON object for each question.", values)
    define_ask_back_flag(values)


def define_ask_back_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_bool("ask_back", None, "Whether the model may ask what is meant.", values)


def define_backend_flag(values: flags.FlagValues) -> None:
    meaning = "auto is xla on a GPU, else kernel. A named one answers by the whole chart."
    flags.DEFINE_enum("backend", "auto", BACKENDS, meaning, values)


def parse_shard(text: str) -> tuple[int, int]:
    """Reads a --shard flag: "1/4" is the second of four."""
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and int(index) < int(count)):
        raise InputError(f"--shard is {text!r}; write I/N with I from 0 to N - 1, as in 0/4")
    return int(index), int(count)

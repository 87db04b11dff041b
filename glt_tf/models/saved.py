"""A model on disk: `model.json` describes it and `model.weights.h5` holds its weights.

A .keras file holds both. Loading runs no code from either.
Reading the description does not import TensorFlow.
"""

import dataclasses
import json
import pkgutil
import zipfile
import zlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from glt_tf.core import runtime
from glt_tf.core.errors import InputError, UnregisteredError
from glt_tf.core.files import atomic_path, note_inputs, write_json
from glt_tf.core.reading import parse_json, require_file
from glt_tf.data.scope import Ranges, Scope
from glt_tf.data.task import TASKS, Task, task_of_kind
from glt_tf.data.tokenizer import UNKNOWN, Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.layers import composition_registry, grounding_registry, head_registry, module_registry
from glt_tf.models.config import ARCHITECTURES, Config, GLTConfig, architecture_of

if TYPE_CHECKING:
    import keras

FORMAT_VERSION = 1
DESCRIPTION_FILE = "model.json"
WEIGHTS_FILE = "model.weights.h5"
BUNDLED = Path(__file__).parent.parent / "pretrained"


@dataclasses.dataclass(frozen=True)
class ModelSpec:
    """Everything about a model but its weights."""

    config: Config
    vocabulary: Vocabulary
    object_kind: str  # one of those in `data.objects`
    object_size: int
    task_name: str = ""  # in `data.task.TASKS`. By default the one that has this kind of objects.
    ranges: Ranges = dataclasses.field(default=Ranges(), compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "task_name", self.task_name or task_of_kind(self.object_kind))

    @classmethod
    def of(cls, config: Config, data: TrainingData) -> "ModelSpec":
        ranges = dataclasses.replace(data.ranges, longest=data.longest)
        objects = data.object_kind, data.object_size
        return cls(config, data.vocabulary, *objects, data.task_name, ranges)

    @cached_property
    def scope(self) -> Scope:
        return Scope(
            task=self.task_name,
            answers=self.vocabulary.answers,
            stop_words=self.vocabulary.stop_words,
            ranges=self.ranges,
            max_sentences=getattr(self.config, "max_sentences", 0),
            words=self.vocabulary.words,
            object_kind=self.object_kind,
            object_size=self.object_size,
            asks_back=getattr(self.config, "asks_back", False),
        )

    @property
    def task(self) -> Task:
        return TASKS[self.task_name]()

    @property
    def has_trees(self) -> bool:
        return isinstance(self.config, GLTConfig)

    @property
    def architecture(self) -> str:
        return architecture_of(self.config)

    def build(self) -> "keras.Model":
        """A model with fresh weights."""
        runtime.require_unforked()
        runtime.start_tensorflow()
        name, vocabulary = self.architecture, self.vocabulary
        kind = self.config.model_class()
        sizes = (self.object_size,) if self.config.takes_objects else ()
        model = kind(self.config, len(vocabulary.words), vocabulary.num_answers, *sizes, name=name)
        model.description = json.dumps(self.to_json())
        return model

    def check_objects(self, size: int, origin: object) -> None:
        self.task.check_objects(self.scope, size, origin)

    def to_json(self) -> dict[str, Any]:
        header = {"format_version": FORMAT_VERSION, "model": self.architecture}
        fields = dataclasses.asdict(self)
        return header | {"task": fields.pop("task_name")} | fields

    def save(self, folder: Path) -> None:
        write_json(folder / DESCRIPTION_FILE, self.to_json())

    @classmethod
    def read(cls, path: Path) -> "ModelSpec":
        """From a folder or a .keras file."""
        if path.is_file():
            return cls.from_json(_description_in(path), path)
        return cls.from_json(parse_json(path / DESCRIPTION_FILE), path / DESCRIPTION_FILE)

    @classmethod
    def from_json(cls, stored: Any, path: object) -> "ModelSpec":
        """`path` is for messages."""
        _check_version(stored, path)
        try:
            lists = {name: tuple(words) for name, words in stored["vocabulary"].items()}
            kind = str(stored["object_kind"])
            task = stored.get("task") or task_of_kind(kind)
            vocabulary = TASKS[task].vocabulary(**lists)
            if stored["model"] not in ARCHITECTURES or UNKNOWN not in vocabulary.words:
                raise ValueError("not a model of this library")
            config = ARCHITECTURES[stored["model"]](**stored["config"])
            ranges = Ranges.from_json(stored.get("ranges", {}))
            return cls(config, vocabulary, kind, int(stored["object_size"]), task, ranges)
        except UnregisteredError as error:
            raise UnregisteredError(f"{path}: {error}") from None
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: damaged model description: {error!r}") from None


def read_versioned(path: Path) -> dict[str, Any]:
    """Reads one of a run folder's JSON files, refusing those from a later release."""
    stored: dict[str, Any] = parse_json(path)
    _check_version(stored, path)
    return stored


def _check_version(stored: object, path: object) -> None:
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path}: format_version is {version!r}, and this release reads {FORMAT_VERSION}; "
            "upgrade glt-tf if a later release wrote it"
        )


def _description_in(path: Path) -> object:
    try:
        with zipfile.ZipFile(path) as archive:
            description = json.loads(archive.read("config.json"))["config"].get("description")
        if description:
            return json.loads(description)
    except (
        AttributeError,
        KeyError,
        OSError,
        TypeError,
        ValueError,
        zipfile.BadZipFile,
        zlib.error,
    ):
        raise InputError(f"{path}: damaged, or not a .keras file") from None
    raise InputError(
        f"{path}: does not hold its model's words and answers; load its run folder, or call "
        "glt_tf.register_keras_objects() and open it with keras.models.load_model"
    )


def register_keras_objects() -> None:
    """Lets `keras.models.load_model` open a .keras file with this library's models or layers.

    A plugin's own parts still need their module imported.

    Example:
        glt_tf.register_keras_objects()
        model = keras.models.load_model("clevr.keras")
    """
    runtime.start_tensorflow()
    for architecture in ARCHITECTURES.values():
        pkgutil.resolve_name(architecture.model)
    for registry in (module_registry, composition_registry, grounding_registry, head_registry):
        for part in registry.values():
            if hasattr(part, "model"):
                pkgutil.resolve_name(part.model)


def bundled_models() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob(f"*/{DESCRIPTION_FILE}"))


def find_model(name_or_dir: str | Path) -> Path:
    """A run folder, a .keras file, or else the folder of the bundled model with this name."""
    bundled = bundled_models()
    folder = Path(name_or_dir).expanduser()
    if folder.suffix == ".keras" and not folder.is_dir():
        require_file(folder)
        return folder
    if not (folder / DESCRIPTION_FILE).is_file():
        if str(name_or_dir) not in bundled:
            raise InputError(
                f"{name_or_dir}: neither a run folder with a {DESCRIPTION_FILE} "
                f"nor a bundled model ({', '.join(bundled)})"
            )
        folder = BUNDLED / name_or_dir
    if not (folder / WEIGHTS_FILE).is_file():
        raise InputError(f"{folder}: no {WEIGHTS_FILE}; the run has not reached a checkpoint yet")
    run_files = DESCRIPTION_FILE, WEIGHTS_FILE, "settings.json", "checkpoint.npz"
    note_inputs(*(folder / name for name in run_files))
    return folder


def known_words(name_or_dir: str | Path) -> set[str]:
    return set(ModelSpec.read(find_model(name_or_dir)).vocabulary.ids)


def load_model(spec: ModelSpec, path: Path) -> "keras.Model":
    model, weights = spec.build(), path if path.is_file() else path / WEIGHTS_FILE
    try:
        model.load_weights(weights)
    except (OSError, KeyError, RuntimeError, ValueError, zipfile.BadZipFile) as error:
        cause = str(error).splitlines()[0]
        hint = ", or a plugin has changed" if spec.config.has_own_parts else ""
        raise InputError(f"{weights}: damaged, or another model's{hint}: {cause}") from None
    return model


def save_weights(model: "keras.Model", folder: Path) -> None:
    with atomic_path(folder / WEIGHTS_FILE) as partial:
        model.save_weights(partial)

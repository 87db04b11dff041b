"""A model on disk: `model.json` describes it and `model.weights.h5` holds its weights.

Loading runs no code from the folder. Reading the description does not import TensorFlow.
"""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

from glt_tf import runtime
from glt_tf.data.tokenizer import UNKNOWN, Vocabulary
from glt_tf.errors import InputError
from glt_tf.files import atomic_path, parse_json, write_json
from glt_tf.models.config import GLTConfig

if TYPE_CHECKING:
    from glt_tf.models.glt import GLT

FORMAT_VERSION = 1
DESCRIPTION_FILE = "model.json"
WEIGHTS_FILE = "model.weights.h5"
BUNDLED = Path(__file__).parent.parent / "pretrained"


@dataclasses.dataclass(frozen=True)
class ModelSpec:
    """Everything about a model but its weights."""

    config: GLTConfig
    vocabulary: Vocabulary
    object_kind: str  # objects.SCENE_GRAPH or objects.REGION_FEATURES
    object_size: int

    def build(self) -> "GLT":
        """A model with fresh weights."""
        runtime.start_tensorflow()
        from glt_tf.models.glt import GLT

        words, answers = self.vocabulary.words, self.vocabulary.answers
        return GLT(self.config, len(words), len(answers), self.object_size, name="glt")

    def check_objects(self, size: int, origin: object) -> None:
        if size != self.object_size:
            raise InputError(
                f"{origin}: objects have {size} numbers each, but the model was trained on "
                f"{self.object_kind.replace('_', ' ')} objects with {self.object_size}"
            )

    def save(self, folder: Path) -> None:
        header = {"format_version": FORMAT_VERSION, "model": "glt"}
        write_json(folder / DESCRIPTION_FILE, header | dataclasses.asdict(self))

    @classmethod
    def read(cls, folder: Path) -> "ModelSpec":
        path = folder / DESCRIPTION_FILE
        stored = read_versioned(path)
        try:
            lists = {name: tuple(words) for name, words in stored["vocabulary"].items()}
            vocabulary = Vocabulary(**lists)
            if stored["model"] != "glt" or UNKNOWN not in vocabulary.words:
                raise ValueError("not a GLT model")
            config = GLTConfig(**stored["config"])
            return cls(config, vocabulary, str(stored["object_kind"]), int(stored["object_size"]))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: damaged model description: {error!r}") from None


def read_versioned(path: Path) -> dict[str, Any]:
    """Reads one of a run folder's JSON files, refusing those from a later release."""
    stored: dict[str, Any] = parse_json(path)
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path}: format_version is {version!r}, and this release reads {FORMAT_VERSION}; "
            "upgrade glt-tf if a later release wrote it"
        )
    return stored


def find_model(name_or_dir: str | Path) -> Path:
    """A run folder, or else the folder of the bundled model with this name."""
    bundled = sorted(path.parent.name for path in BUNDLED.glob(f"*/{DESCRIPTION_FILE}"))
    folder = Path(name_or_dir).expanduser()
    if not (folder / DESCRIPTION_FILE).is_file():
        if str(name_or_dir) not in bundled:
            raise InputError(
                f"{name_or_dir}: neither a run folder with a {DESCRIPTION_FILE} "
                f"nor a bundled model ({', '.join(bundled)})"
            )
        folder = BUNDLED / name_or_dir
    if not (folder / WEIGHTS_FILE).is_file():
        raise InputError(f"{folder}: no {WEIGHTS_FILE}; the run has not reached a checkpoint yet")
    return folder


def load_model(spec: ModelSpec, folder: Path) -> "GLT":
    model = spec.build()
    try:
        model.load_weights(folder / WEIGHTS_FILE)
    except (OSError, KeyError, RuntimeError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{folder / WEIGHTS_FILE}: damaged, or another model's: {cause}") from None
    return model


def save_weights(model: "GLT", folder: Path) -> None:
    with atomic_path(folder / WEIGHTS_FILE) as partial:
        model.save_weights(partial)

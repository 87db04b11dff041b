"""The choices in an export. Importing this does not import TensorFlow."""

import dataclasses

from glt_tf.core.errors import InputError
from glt_tf.data.objects import MAX_OBJECTS

DEFAULT_SIGNATURE, DETECT_SIGNATURE = "serving_default", "detect"
PROBE_SIGNATURE = "probe"
MAX_EXPLAINED_WORDS = 128
MAX_FOCUS = 4  # words in a probe that are made to denote one object


@dataclasses.dataclass(frozen=True)
class ExportSettings:
    """How a model is exported.

    Attributes:
        jit_compile: Whether the chart is compiled with XLA, which TF Serving must be told to allow.
        explain_words: The most words, after stop words, that `explain` has room for.
        explain_objects: The most objects that it has room for.
        from_image: Whether to add the signatures that take pictures.
        detector: Their detector. By default the bundled one, if the model takes its objects.
    """

    jit_compile: bool = False
    explain_words: int = 32
    explain_objects: int = 16
    from_image: bool = True
    detector: str | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.explain_words <= MAX_EXPLAINED_WORDS:
            raise InputError(f"explain_words must be from 1 to {MAX_EXPLAINED_WORDS}")
        if not 1 <= self.explain_objects <= MAX_OBJECTS:
            raise InputError(f"explain_objects must be from 1 to {MAX_OBJECTS}")

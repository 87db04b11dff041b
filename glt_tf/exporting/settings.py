"""The choices in an export. Importing this does not import TensorFlow."""

import dataclasses

from glt_tf.core.errors import InputError
from glt_tf.data.objects import MAX_OBJECTS

MAX_OUTPUT_NUMBERS = 1 << 24  # in one response
MAX_EXPLAINED_WORDS = 128


@dataclasses.dataclass(frozen=True)
class ExportSettings:
    """How a model is exported.

    Attributes:
        jit_compile: Compile the chart with XLA, for a GPU.
        explain_words: The most words, after stop words, that the explain signature has room for.
        explain_objects: The most objects that it has room for.
        from_image: Add the signatures that take pictures.
        detector: Their detector's folder. By default the bundled one, if it suits the model.
        prune: The share of held-out answers that answering along one tree may change; 0 is exact.
    """

    jit_compile: bool = False
    explain_words: int = 32
    explain_objects: int = 16
    from_image: bool = True
    detector: str | None = None
    prune: float = 1e-4

    def __post_init__(self) -> None:
        if not 0 <= self.prune <= 0.01:
            raise InputError(f"prune is {self.prune}, but must be from 0 to 0.01")
        if not 1 <= self.explain_words <= MAX_EXPLAINED_WORDS:
            raise InputError(f"explain_words must be from 1 to {MAX_EXPLAINED_WORDS}")
        if not 1 <= self.explain_objects <= MAX_OBJECTS:
            raise InputError(f"explain_objects must be from 1 to {MAX_OBJECTS}")

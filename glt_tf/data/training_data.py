"""What a run trains and validates on. Each task makes its own."""

import dataclasses
from collections.abc import Callable

from glt_tf.data.batch import Examples
from glt_tf.data.scope import Ranges
from glt_tf.data.tokenizer import Vocabulary

BLOCK_SIZE = 65536
VALIDATION_SEED = (0, 0, 1)  # Training blocks are seeded (seed, block, 0).


@dataclasses.dataclass(frozen=True)
class TrainingData:
    vocabulary: Vocabulary
    object_kind: str
    object_size: int
    make_block: Callable[[int], Examples]  # see `stream.Stream`
    passes: int
    validation: Examples
    longest: int  # tokens in a question
    fingerprint: str  # changes when the questions do, so that a run never resumes on other data
    calibration: Examples | None = None  # what confidence is fitted on, if not all of `validation`
    task_name: str = ""  # filled in by `load_data`
    by_length: bool = False  # see `stream.Stream`
    ranges: Ranges = Ranges()  # of its scenes

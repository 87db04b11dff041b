"""What a run trains and validates on. Each task makes its own."""

import dataclasses
from collections.abc import Callable
from typing import Any

from glt_tf.data.batch import Examples
from glt_tf.data.scope import Ranges
from glt_tf.data.tokenizer import Vocabulary

BLOCK_SIZE = 65536
VALIDATION_SEED = (0, 0, 1)  # Training blocks are seeded (seed, block, 0).


@dataclasses.dataclass(frozen=True)
class TrainingData:
    """What `Task.training_data` returns.

    Attributes:
        vocabulary: The words and the answers, which the examples' ids index.
        object_kind: One of the kinds in `data.objects`, or "none".
        object_size: The length of one object's vector, or 0.
        make_block: From a block's number to its examples. See `stream.Stream`.
        passes: How often each block is gone through.
        validation: The held-out examples.
        longest: The most tokens in a question.
        fingerprint: It changes when the questions do, so that a run never resumes on other data.
        calibration: What confidence is fitted on, if not all of `validation`.
        task_name: Filled in by `load_data`.
        by_length: Whether a batch holds examples of about one length.
        ranges: Those of its scenes.
        vector_words: The words that get --word_vectors, if not those of `vocabulary`.
        prepare: Gives the model that is to be trained what it holds of the data.
        learners: Those of its variables that the data teaches. The others stay as they are.
    """

    vocabulary: Vocabulary
    object_kind: str
    object_size: int
    make_block: Callable[[int], Examples]
    passes: int
    validation: Examples
    longest: int
    fingerprint: str
    calibration: Examples | None = None
    task_name: str = ""
    by_length: bool = False
    ranges: Ranges = Ranges()
    vector_words: Callable[[], list[str]] | None = None
    prepare: Callable[[Any], None] = lambda model: None
    learners: Callable[[Any], list] = lambda model: model.trainable_variables

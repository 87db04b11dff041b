"""Generated arithmetic as training data."""

from collections.abc import Sequence

import numpy as np

from glt_tf.data import objects
from glt_tf.data.batch import Examples
from glt_tf.data.expressions import SYMBOLS, ExpressionVocabulary
from glt_tf.data.generator.arithmetic import TRAIN_NUMBERS, sample_mixed
from glt_tf.data.training_data import BLOCK_SIZE, VALIDATION_SEED, TrainingData

# A lone digit is rare. Every other length, up to the longest, is equally likely.
_LENGTHS = (1, *sorted([*range(2, TRAIN_NUMBERS + 1)] * 10))


def arithmetic_data(split: str, validation_size: int, seed: int) -> TrainingData:
    """Validation is on held-out expressions of the longest kind that training has."""
    vocabulary = ExpressionVocabulary()
    ids = np.array([*(vocabulary.ids[symbol] for symbol in SYMBOLS), 0], np.int8)

    def make(entropy: Sequence[int], part: str, lengths: Sequence[int], count: int) -> Examples:
        symbols, values = sample_mixed(np.random.default_rng(entropy), split, part, lengths, count)
        return Examples(ids[symbols][:, None], np.zeros(count, int), values, _no_objects)

    return TrainingData(
        vocabulary,
        objects.NO_OBJECTS,
        0,
        make_block=lambda block: make((seed, block, 0), "train", _LENGTHS, BLOCK_SIZE),
        passes=1,
        validation=make(VALIDATION_SEED, "val", [TRAIN_NUMBERS], validation_size),
        longest=2 * TRAIN_NUMBERS - 1,
        fingerprint=f"arithmetic {split}",
    )


def _no_objects(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.zeros((len(rows), 1, 0), np.float32), np.zeros(len(rows), np.int32)

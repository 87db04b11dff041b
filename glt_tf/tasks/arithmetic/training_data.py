"""Generated arithmetic as training data."""

from collections.abc import Sequence

import numpy as np

from glt_tf.data import objects
from glt_tf.data.batch import Examples, no_objects
from glt_tf.data.training_data import BLOCK_SIZE, VALIDATION_SEED, TrainingData
from glt_tf.tasks.arithmetic.expressions import SYMBOLS, ExpressionVocabulary
from glt_tf.tasks.arithmetic.generator import TRAIN_NUMBERS, sample_mixed

# A lone digit is rare. Every other length, up to the longest, is equally likely.
_LENGTHS = (1, *sorted([*range(2, TRAIN_NUMBERS + 1)] * 10))


def arithmetic_data(split: str, validation_size: int, seed: int) -> TrainingData:
    """Validation is on held-out expressions of the longest kind that training has."""
    vocabulary = ExpressionVocabulary()
    ids = np.array([*(vocabulary.ids[symbol] for symbol in SYMBOLS), 0], np.int8)

    def make(entropy: Sequence[int], part: str, lengths: Sequence[int], count: int) -> Examples:
        symbols, values = sample_mixed(np.random.default_rng(entropy), split, part, lengths, count)
        return Examples(ids[symbols][:, None], np.zeros(count, int), values, no_objects)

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

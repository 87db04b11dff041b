"""The paper's arithmetic task (section 4.1): random expressions with values from 0 to 100.

A hash of each expression deals it to training, validation or testing, so no seed can mix them.
"""

from collections.abc import Sequence

import numpy as np

from glt_tf.tasks.arithmetic.expressions import MAX_VALUE, SYMBOLS

SPLITS = ("easy", "operation", "length")
TRAIN_NUMBERS = 8
TEST_NUMBERS = {"easy": 8, "operation": 8, "length": 10}
FEWEST_HELD_OUT = 3  # numbers. Shorter expressions are the tables themselves, and all trained on.
PLUS, TIMES = SYMBOLS.index("+"), SYMBOLS.index("*")
# The operation split trains with these operators at these places, and tests with the others there.
FIXED_OPERATORS = {1: TIMES, 3: PLUS, 6: TIMES}
_PART_OF_HASH = np.array(["test", "val", *["train"] * 8])


def sample_expressions(
    rng: np.random.Generator, split: str, part: str, numbers: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Indices into `SYMBOLS` [count, 2 * numbers - 1], and the values [count].

    Digits and operators are uniform, and expressions worth over `MAX_VALUE` are drawn again.
    Training thins the small values out, since the errors are in the large sums.
    """
    found, values, have = [], [], 0
    while have < count:
        symbols = rng.integers(10, size=(4 * count + 1000, 2 * numbers - 1))
        symbols[:, 1::2] = PLUS + symbols[:, 1::2] % 2
        for place, operator in FIXED_OPERATORS.items():
            if split == "operation" and place < numbers - 1:
                symbols[:, 2 * place + 1] = PLUS + TIMES - operator if part == "test" else operator
        value = evaluate(symbols)
        kept = value <= MAX_VALUE
        if part == "train" and numbers > FEWEST_HELD_OUT:
            kept &= rng.uniform(-MAX_VALUE / 5, MAX_VALUE, len(value)) < value
        if numbers >= FEWEST_HELD_OUT:
            kept &= _parts(symbols) == part
        found.append(symbols[kept])
        values.append(value[kept].astype(int))
        have += int(kept.sum())
    return np.concatenate(found)[:count], np.concatenate(values)[:count]


def sample_mixed(
    rng: np.random.Generator, split: str, part: str, lengths: Sequence[int], count: int
) -> tuple[np.ndarray, np.ndarray]:
    """As many of each of `lengths`, padded with -1."""
    symbols = np.full((count, 2 * max(lengths) - 1), -1, np.int8)
    values = np.zeros(count, int)
    for numbers, rows in zip(lengths, np.array_split(np.arange(count), len(lengths)), strict=True):
        if len(rows):
            drawn = sample_expressions(rng, split, part, numbers, len(rows))
            symbols[rows, : 2 * numbers - 1], values[rows] = drawn
    return symbols, values


def evaluate(symbols: np.ndarray) -> np.ndarray:
    """The values [count] of indices into `SYMBOLS` [count, 2 * numbers - 1]."""
    total, product = np.zeros(len(symbols)), symbols[:, 0].astype(float)
    for operator, digit in zip(symbols.T[1::2], symbols.T[2::2], strict=True):
        total += product * (operator == PLUS)
        product = np.where(operator == PLUS, 1, product) * digit
    return total + product


def _parts(symbols: np.ndarray) -> np.ndarray:
    digest = np.zeros(len(symbols), np.uint64)
    for column in symbols.T.astype(np.uint64):
        digest = (digest ^ (digest >> 29) ^ (column + 1)) * np.uint64(0x9E3779B97F4A7C15)
    return _PART_OF_HASH[(digest >> 32) % len(_PART_OF_HASH)]

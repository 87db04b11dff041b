"""Reads and writes files of expressions."""

import dataclasses
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.core.files import write_files
from glt_tf.data.formats.format import Record
from glt_tf.data.question import Question
from glt_tf.data.question_reader import read_as
from glt_tf.data.question_records import Fields
from glt_tf.tasks.arithmetic import generator
from glt_tf.tasks.arithmetic.expressions import MAX_NUMBERS, SYMBOLS, split_expression

_MOST_NUMBERS = min(24, MAX_NUMBERS)  # Longer expressions are rarely worth 100 or less.


def read_expression(record: Record) -> Question:
    """An expression with no `answer` may be followed by "=" or a tab, and its value."""
    fields, text = record.fields, record.fields.get("question")
    if isinstance(text, str) and "answer" not in fields:
        asked, _, value = text.partition("=" if "=" in text else "\t")
        fields = fields | {"question": asked.strip(), "answer": value.strip(" \t?")}
    return read_as(Question, record._replace(fields=fields), _length_as_kind)


def _length_as_kind(fields: Fields) -> Fields:
    return {"kind": f"{len(split_expression(fields['question'])) // 2 + 1} numbers"}


@dataclasses.dataclass(frozen=True)
class ArithmeticWriter:
    """A file for each split.

    Attributes:
        arithmetic_split: arithmetic: by default all three.
        numbers: arithmetic: these lengths, in place of the split's.
    """

    arithmetic_split: str | None = dataclasses.field(
        default=None, metadata={"choices": generator.SPLITS}
    )
    numbers: tuple[str, ...] = ()

    def write(self, folder: Path, split: str | None, count: int, seed: int) -> list[Path]:
        if not all(map(str.isdecimal, self.numbers)):
            raise InputError("--numbers are whole numbers, as in 8,12,16")
        numbers, fewest = list(map(int, self.numbers)), generator.FEWEST_HELD_OUT
        if not all(fewest <= length <= _MOST_NUMBERS for length in numbers):
            raise InputError(f"--numbers must be from {fewest} to {_MOST_NUMBERS}")
        part = split or "test"

        def lines(name: str) -> Iterable[str]:
            rng = np.random.default_rng([seed, zlib.crc32(f"{name} {part}".encode())])
            own = generator.TEST_NUMBERS[name] if part == "test" else generator.TRAIN_NUMBERS
            symbols, values = generator.sample_mixed(rng, name, part, numbers or [own], count)
            for row, value in zip(symbols.tolist(), values, strict=True):
                yield f"{' '.join(SYMBOLS[index] for index in row if index >= 0)} = {value}\n"

        names = [self.arithmetic_split] if self.arithmetic_split else generator.SPLITS
        return write_files({folder / f"arithmetic_{x}_{part}.txt": lines(x) for x in names})

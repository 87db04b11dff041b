"""What decides the training data for arithmetic."""

import dataclasses

from glt_tf.core.errors import InputError
from glt_tf.tasks.arithmetic.generator import SPLITS
from glt_tf.training.settings import DataSettings


@dataclasses.dataclass(frozen=True)
class ArithmeticSettings(DataSettings):
    """Generated expressions.

    Attributes:
        arithmetic_split: easy, operation or length.
    """

    task: str = "arithmetic"
    arithmetic_split: str = "easy"

    def __post_init__(self) -> None:
        super().__post_init__()
        if (split := self.arithmetic_split) not in SPLITS:
            raise InputError(f"arithmetic_split is {split!r}, not one of {', '.join(SPLITS)}")

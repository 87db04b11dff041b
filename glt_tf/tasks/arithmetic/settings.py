"""What decides the training data for arithmetic."""

import dataclasses

from glt_tf.tasks.arithmetic.generator import check_split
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
        check_split(self.arithmetic_split)

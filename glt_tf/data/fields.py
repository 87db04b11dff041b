"""Rows that are each a dict of arrays, and the padded tensors that a batch of them makes."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from glt_tf.data.batch import Examples
from glt_tf.data.runner import Tensors

if TYPE_CHECKING:
    import tensorflow as tf

Arrays = Mapping[str, np.ndarray]


class Field(NamedTuple):
    """An input's type, and its axes after the batch's. A named axis is padded with 0 or ""."""

    dtype: str
    axes: tuple[str | int, ...] = ()


def stack(rows: Sequence[Arrays], fields: Mapping[str, Field]) -> Tensors:
    """Pads each named axis to its longest, and to at least 1."""
    sizes: dict[str | int, int] = {}
    for name, field in fields.items():
        for at, axis in enumerate(field.axes):
            if axis not in sizes:
                longest = max((row[name].shape[at] for row in rows if name in row), default=1)
                sizes[axis] = axis if isinstance(axis, int) else max(longest, 1)
    tensors = {}
    for name, (dtype, axes) in fields.items():
        shape = len(rows), *(sizes[axis] for axis in axes)
        padded = np.full(shape, "", object) if dtype == "string" else np.zeros(shape, dtype)
        for index, row in enumerate(rows):
            if (own := row.get(name)) is not None:
                padded[index, ...][_corner(own.shape)] = own
        tensors[name] = padded
    return tensors


@functools.lru_cache(1 << 12)
def _corner(shape: tuple[int, ...]) -> tuple[Any, ...]:
    """The index of what an array of this shape fills of a padded one."""
    return *map(slice, shape), ...


def specs(fields: Mapping[str, Field]) -> dict[str, "tf.TensorSpec"]:
    import tensorflow as tf

    return {
        name: tf.TensorSpec([None, *(x if isinstance(x, int) else None for x in axes)], kind, name)
        for name, (kind, axes) in fields.items()
    }


@dataclasses.dataclass(frozen=True)
class FieldExamples(Examples):
    """For a model whose two logits say whether it is right. `scenes` holds the rows."""

    @classmethod
    def of(cls, rows: Sequence[Arrays], fields: Mapping[str, Field], by: str) -> "FieldExamples":
        """A row's length is that of its field `by`."""
        lengths = np.array([len(row.get(by, ())) for row in rows])
        stacked: Any = functools.partial(stack, fields=fields)
        return cls(lengths, np.fromiter(rows, object), np.zeros(len(rows), np.int32), stacked)

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.tokens

    def batch(self, rows: np.ndarray | slice) -> tuple[Any, np.ndarray]:
        tensors: Any = self.read_scenes(self.scenes[rows])
        return tuple(tensors.values()), self.answers[rows]

"""Static sizes for a packed chart, as XLA needs. Importing this does not import TensorFlow.

The widths are cut into stages. A plan says how many spans each stage has room for, so one compiled
step serves every batch that needs no more, whatever its mix of lengths. Narrow widths hold most of
the spans, so each is a stage of its own. Wider ones share loops, which bounds the time to compile.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glt_tf.data.batch import Batch, pad_to

_FIRST_WIDTHS = *range(2, 18), 21, 25, 33, 47, 65
STAGES = tuple(range(first, end) for first, end in itertools.pairwise(_FIRST_WIDTHS))
MAX_PADDING = 3  # A plan is not used for a batch with less than a third of its splits,
SMALL = 4096  # unless it has no more splits than this.
HEADROOM = 3  # A new plan has room for this many standard deviations more spans,
REACH = 3  # taken as if each sentence were longer by a third, but by at most this many words.
# The most numbers in one copy of a plan's splits and of its pairs of a span and an object.
# A training step keeps about 8 floats for each: see benchmarks/xla.py.
MAX_NUMBERS = 1 << 27
_ROWS = 32  # A plan's rows are a multiple of this.


class Plan(NamedTuple):
    rows: int
    objects: int
    spans: tuple[tuple[int, ...], ...]  # [sentences][stages], of the stage's first width

    @classmethod
    def of(cls, batch: Batch, headroom: float = 0) -> "Plan":
        lengths = np.count_nonzero(batch.tokens, axis=2)
        firsts = np.array([stage.start for stage in STAGES])
        longer = lengths + np.minimum(lengths // 3, REACH)
        spans, more = (np.maximum(x[..., None] - firsts + 1, 0).sum(0) for x in (lengths, longer))
        spans = np.ceil(spans + headroom * np.sqrt(more)).astype(int)
        rows = math.ceil(len(lengths) / _ROWS) * _ROWS
        return cls(rows, batch.object_bucket, tuple(map(tuple, spans.tolist())))

    @property
    def splits(self) -> int:
        """How many it computes, padding included."""
        return sum(room * len(stage) * (stage[-1] - 1) for stage, room in self._stages())

    def numbers(self, hidden_size: int) -> int:
        spans = self.rows + sum(room * len(stage) for stage, room in self._stages())
        return (self.splits + spans * self.objects) * hidden_size

    def joined(self, other: "Plan") -> "Plan":
        """The smallest plan that holds both."""
        pairs = itertools.zip_longest(self.spans, other.spans, fillvalue=(0,) * len(STAGES))
        spans = tuple(tuple(map(max, *pair)) for pair in pairs)
        return Plan(max(self.rows, other.rows), max(self.objects, other.objects), spans)

    def pad(self, batch: Batch) -> Batch:
        words = max((stage[-1] for stage, _ in self._stages()), default=1)
        return Batch(
            pad_to(batch.tokens, self.rows, len(self.spans), words),
            pad_to(batch.objects, self.rows, self.objects, batch.objects.shape[2]),
            pad_to(batch.num_objects, self.rows),
        )

    def _stages(self) -> Iterator[tuple[range, int]]:
        for sentence in self.spans:
            yield from (pair for pair in zip(STAGES, sentence, strict=True) if pair[1])


def real_splits(batch: Batch) -> int:
    lengths = np.count_nonzero(batch.tokens, axis=2)
    return int((lengths**3 - lengths).sum()) // 6


class Planner:
    """Finds plans for batches. It prefers those that it has made before, as each is compiled."""

    def __init__(self, hidden_size: int, max_numbers: int = MAX_NUMBERS) -> None:
        self._hidden, self._max_numbers = hidden_size, max_numbers
        self.plans: list[Plan] = []

    def parts(self, batch: Batch) -> Iterator[tuple[np.ndarray, Plan]]:
        """Row numbers, and their plan. A batch that is too large is dealt into parts alike."""
        order = np.argsort(np.count_nonzero(batch.tokens, axis=2).max(axis=1), kind="stable")
        count = math.ceil(Plan.of(batch).numbers(self._hidden) / self._max_numbers)
        while count < len(order):
            parts = (batch.take(order[index::count]) for index in range(count))
            if all(self._is_in_bounds(Plan.of(part, HEADROOM)) for part in parts):
                break
            count += 1
        for index in range(min(count, len(order))):
            yield order[index::count], self._plan_for(batch.take(order[index::count]))

    def _plan_for(self, batch: Batch) -> Plan:
        needed, new = Plan.of(batch), Plan.of(batch, HEADROOM)
        new = new if self._is_in_bounds(new) else needed
        most = max(MAX_PADDING * real_splits(batch), new.splits, SMALL)
        known = [plan for plan in self.plans if plan.joined(needed) == plan and plan.splits <= most]
        if known:
            return min(known, key=lambda plan: plan.splits)
        grown = (plan.joined(new) for plan in reversed(self.plans))
        plan = next((x for x in grown if x.splits <= most and self._is_in_bounds(x)), new)
        self.plans.append(plan)
        return plan

    def _is_in_bounds(self, plan: Plan) -> bool:
        return plan.numbers(self._hidden) <= self._max_numbers

"""Reads an answer off the root's objects, in each of the `roles.READINGS`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from glt_tf.layers.base import Part
from glt_tf.layers.linear import project, softmax
from glt_tf.models.config import GLTConfig
from glt_tf.tasks.any_scene import roles
from glt_tf.tasks.any_scene.layers import sets
from glt_tf.tasks.any_scene.layers.leaves import Words, numbers_of
from glt_tf.tasks.any_scene.roles import COUNTS, READINGS, SUMS, TRUTHS

Tensors = Mapping[str, tf.Tensor]
_SLACK = 0.01  # on each item of a list, so that a near miss still has a gradient


@keras.saving.register_keras_serializable(package="glt_tf")
class PointerHead(Part):
    """Says from the root's vector whether a "no" or a "different" turns a truth around.

    The rest of the head has no weights: see `Readings`.

    Args:
        hidden_size: The size of its hidden layer.
    """

    def __init__(self, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_size = hidden_size

    @classmethod
    def for_model(cls, config: GLTConfig, num_answers: int, name: str) -> "PointerHead":
        return cls(config.head_size)

    def build(self, span_shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight((span_shape[-1], self.hidden_size), name="kernel")
        self.bias = self.add_weight((self.hidden_size,), "zeros", name="bias")
        self.negation = self.add_weight((self.hidden_size, 1), "zeros", name="negation")

    def load_own_variables(self, store: Any) -> None:
        """Release 0.1 also chose the reading here, with the other columns and weights."""
        super().load_own_variables({"0": store["0"], "1": store["1"], "2": store["2"][:, -1:]})

    def call(self, span: tf.Tensor) -> tf.Tensor:
        hidden = tf.nn.relu(project(span, self.kernel, self.bias))
        return tf.sigmoid(project(hidden, self.negation) - 2)


class Outcome(NamedTuple):
    """An answer, in every form in which a reading could give it. Each is [batch, ...]."""

    verdict: tf.Tensor  # whether it is yes, no, a refusal, and nothing. [4]
    number: tf.Tensor  # float64, or NaN
    items: tf.Tensor  # the objects whose values are in it, under each key that has them all
    options: tf.Tensor  # the question's words that say it. [n]


class Readings:
    """What each reading makes of one root.

    Args:
        found: The objects of the root and of its two children. [batch, 3, objects]
        negated: From `PointerHead`. [batch, 1]
        words: The reader's.
        matches: Each word's objects. [batch, n, objects]
        inputs: The tensors of `sheet.INPUTS`.
    """

    def __init__(
        self,
        found: tf.Tensor,
        negated: tf.Tensor,
        words: Words,
        matches: tf.Tensor,
        inputs: Tensors,
    ) -> None:
        self._words, self._inputs, self._found = words, inputs, found
        self.root = found[:, 0]
        self._shares = dict(zip(READINGS, tf.unstack(words.reading, axis=1), strict=True))
        self._exist = _sharpened(tf.reduce_max(found, axis=2))
        self._sizes = tf.reduce_sum(sets.firm(found), axis=2)
        counts = words.both("counts", "tallies", is_wanted=False)
        self._amount = tf.reduce_max(counts * words.orders, axis=1)
        has_number = tf.round(words.both("number", "tallies", is_wanted=False))
        self._has_number = tf.reduce_max(has_number, axis=1) > 0
        self._number = tf.reduce_max(has_number * numbers_of(inputs), axis=1)

        # The objects that have one value under a key are a group. Each array is [batch, keys, n].
        self._recorded = tf.cast(inputs["cells"] > 0, tf.float32)
        self._groups = sets.Groups(inputs["cells"], axes=2)
        self._part = self._recorded / tf.maximum(self._groups.total(self._recorded), 1.0)
        keyed = self.root[:, None] * self._recorded
        self._values = self._groups.greatest(keyed)
        self._is_recorded = _sharpened(tf.reduce_max(keyed, axis=2))
        self._distinct = tf.reduce_sum(sets.firm(self._values) * self._part, axis=2)

        self.yes = self._truth(negated)
        self._counts = self._count()
        self._sums = self._sum()
        favoured = keyed * keyed * inputs["objects"][:, None]
        self._one = favoured / (tf.reduce_sum(favoured, 2, keepdims=True) + 1e-9)
        self._items = {"values": self._values, "commonest": self._commonest(keyed)}
        self._options = self._choose(matches)

    def _by_asked(self, values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(self._words.asked * values, axis=1)

    def _truth(self, negated: tf.Tensor) -> tf.Tensor:
        """The chance of yes, if the question is one of whether."""
        _, left, right = tf.unstack(self._found, axis=1)
        exists, has_left, has_right = tf.unstack(self._exist, axis=1)
        size, left_size, right_size = tf.split(self._sizes, 3, axis=1)
        left_alone, right_alone = (
            _sharpened(tf.reduce_max(tf.minimum(one, 1 - other), axis=1))
            for one, other in ((left, right), (right, left))
        )
        distinct = self._by_asked(self._distinct)[:, None]
        by_reading = [
            exists,
            has_left * has_right,
            1 - left_alone,
            sets.holds(left_size - right_size, self._amount)[:, 0],
            sets.holds(size - self._number, self._amount)[:, 0],
            sets.holds(distinct - 1, tf.constant([0.0, 1.0, 0.0]))[:, 0],
            (1 - left_alone) * (1 - right_alone) * has_left,
        ]
        truths = tf.clip_by_value(tf.stack(by_reading, axis=1), 0.0, 1.0)
        # Elsewhere this gate could settle at one half, where nothing below it gets a gradient.
        may_negate = tf.reduce_max(self._words.share("negates", "different"), axis=1)
        truths += tf.stop_gradient(may_negate) * negated * (1 - 2 * truths)
        shares = self._words.reading[:, : len(TRUTHS)]
        return tf.reduce_sum(shares * truths, 1) / (tf.reduce_sum(shares, 1) + 1e-9)

    def _count(self) -> dict[str, tf.Tensor]:
        """Under each key. [batch, keys]"""
        size, left, right = tf.split(self._sizes, 3, axis=1)
        counts = size, self._distinct, tf.abs(left - right)
        shape = tf.shape(self._distinct)
        return {name: tf.broadcast_to(x, shape) for name, x in zip(COUNTS, counts, strict=True)}

    def _sum(self) -> dict[str, tf.Tensor]:
        """Under each key, in float64. NaN where no object of the root has a number."""
        amounts, nan = self._inputs["amounts"], tf.constant(float("nan"), tf.float64)
        is_in = (self.root[:, None] > 0.5) & ~tf.math.is_nan(amounts)
        count = tf.math.count_nonzero(is_in, axis=2, dtype=tf.float64)
        total = tf.where(count > 0, tf.reduce_sum(tf.where(is_in, amounts, 0.0), axis=2), nan)
        high, low = (tf.reduce_max(tf.where(is_in, x, x.dtype.min), 2) for x in (amounts, -amounts))
        spread = tf.where(count > 1, high + low, nan)
        return dict(zip(SUMS, (total, total / count, spread), strict=True))

    def _commonest(self, keyed: tf.Tensor) -> tf.Tensor:
        """The groups with the most or fewest objects, or with so many, or by a key's total."""
        weighing = tf.reduce_sum(self._words.share("commonest") * self._words.keys, axis=1)
        key = tf.argmax(weighing, axis=1, output_type=tf.int32)
        amounts = tf.gather(self._inputs["amounts"], tf.nn.relu(key - 1), batch_dims=1)
        amounts = tf.cast(
            tf.where(tf.math.is_nan(amounts), tf.cast(0, tf.float64), amounts), "float32"
        )
        amounts *= 1e4 / (tf.reduce_max(tf.abs(amounts), 1, keepdims=True) + 1e-30)
        hard = tf.round(keyed) * amounts[:, None]
        is_weighed = (key > 0) & tf.reduce_any(amounts != 0, axis=1)
        totals = self._groups.total(tf.where(is_weighed[:, None, None], hard, sets.firm(keyed)))
        amount, number = self._amount[:, None], self._number[:, None]
        leads = sets.leading(totals, self._values > 0.5, amount)
        reaches = sets.holds(totals - number, amount)
        return self._values * tf.where(self._has_number[:, None], reaches, leads)

    def _choose(self, matches: tf.Tensor) -> dict[str, tf.Tensor]:
        """Each word's chance of being the answer. Of two that name no objects, the first is if the
        root has any."""
        is_option, exists = self._words.is_option, self._exist[:, :1]
        inside = tf.minimum(self.root[:, None], matches)
        is_first = tf.cumsum(tf.round(is_option), axis=1, exclusive=True) < 0.5
        names = self._words.share(*roles.DENOTING)[..., 0]
        fits = names * tf.reduce_max(inside, 2) + (1 - names) * tf.where(
            is_first, exists, 1 - exists
        )
        fits = (fits * is_option) ** 2
        totals = tf.reduce_sum(sets.firm(inside), axis=2)
        scores = 6 * tf.where(self._amount[:, :1] >= self._amount[:, 2:], totals, -totals)
        return {
            "choice": fits / tf.maximum(tf.reduce_sum(fits, 1, keepdims=True), 1.0),
            "majority": softmax(scores + tf.where(is_option > 0.5, 0.0, -1e4)) * is_option,
        }

    def chance(self, outcome: Outcome) -> tf.Tensor:
        """That the readings together give this answer. [batch]"""
        yes, no, declined, nothing = tf.unstack(outcome.verdict, axis=1)
        shares, exists = self._shares, self._exist[:, 0]
        total = tf.add_n([shares[name] for name in TRUTHS]) * (yes * self.yes + no * (1 - self.yes))
        total += shares["decline"] * declined

        firm = sets.firm(self.root)
        doubt = tf.stop_gradient(tf.nn.relu(tf.reduce_sum(firm * (1 - firm), 1, keepdims=True)))
        number = outcome.number[:, None]
        count = tf.cast(tf.where(number == tf.round(number), number, -9.0), tf.float32)
        for name, size in self._counts.items():
            near = _near(size, tf.clip_by_value(count, -9.0, 1e4), doubt)
            total += shares[name] * (self._by_asked(near) if name == "distinct" else near[:, 0])
        is_crisp = tf.exp(tf.reduce_sum(tf.math.log(tf.maximum(firm, 1 - firm)), axis=1))
        for name, result in self._sums.items():
            total += shares[name] * self._by_asked(_is_close(result, number)) * is_crisp

        is_whole = tf.maximum(tf.reduce_max(outcome.items, axis=2), nothing[:, None])
        unrecorded = tf.nn.relu(exists[:, None] - self._is_recorded)
        for name, items in self._items.items():
            fits = tf.where(outcome.items > 0, items, 1 - sets.firm(items))
            logs = tf.math.log(_SLACK + (1 - _SLACK) * tf.clip_by_value(fits, 0.0, 1.0))
            exact = tf.exp(tf.reduce_sum(logs * self._part, axis=2)) * is_whole * (1 - unrecorded)
            total += shares[name] * self._by_asked(exact)
        one = tf.reduce_sum(self._one * outcome.items, axis=2) * self._is_recorded
        total += shares["one"] * (self._by_asked(one) + nothing * (1 - exists))
        total += (shares["values"] + shares["one"]) * declined * self._by_asked(unrecorded)
        for name, options in self._options.items():
            neither = nothing * (1 - tf.reduce_sum(options, axis=1))
            total += shares[name] * (tf.reduce_sum(options * outcome.options, axis=1) + neither)
        return tf.clip_by_value(total, 0.0, 1.0)

    def best(self) -> tuple[dict[str, tf.Tensor], Outcome]:
        """The likeliest answer, even if it `declines`: as the model's outputs and as an outcome."""
        cells = self._inputs["cells"]
        truths, others, decline = tf.split(self._words.reading, [len(TRUTHS), -1, 1], axis=1)
        is_best = truths == tf.reduce_max(truths, 1, keepdims=True)
        truths = tf.where(is_best, tf.reduce_sum(truths, 1, keepdims=True), 0.0)
        shares = tf.concat([truths, others], axis=1)
        reading = tf.argmax(shares, axis=1, output_type=tf.int32)
        declines = decline[:, 0] > tf.reduce_max(shares, axis=1)

        def is_any(*names: str) -> tf.Tensor:
            return tf.reduce_any(reading[:, None] == list(map(READINGS.index, names)), axis=1)

        # Between near keys, the one that the objects have is meant.
        key = tf.argmax(self._words.asked * (0.1 + self._is_recorded), 1, output_type=tf.int32)

        def asked(by_key: tf.Tensor) -> tf.Tensor:
            return tf.gather(by_key, key, batch_dims=1)

        number = tf.fill(tf.shape(key), tf.constant(float("nan"), tf.float64))
        counts = {name: tf.cast(tf.round(x), tf.float64) for name, x in self._counts.items()}
        for name, by_key in (counts | self._sums).items():
            number = tf.where(is_any(name), asked(by_key), number)

        one, objects = asked(self._one), self.root > 0.5
        is_one = tf.one_hot(tf.argmax(one, axis=1), tf.shape(one)[1]) > 0
        is_one &= tf.reduce_max(self.root * asked(self._recorded), 1, keepdims=True) > 0.02
        objects = tf.where(is_any("one")[:, None], is_one, objects)
        objects &= ~is_any("commonest")[:, None] | (asked(self._items["commonest"]) > 0.5)
        given = objects & (asked(cells) > 0) & is_any("values", "one", "commonest")[:, None]

        options = tf.where(is_any("choice")[:, None], *self._options.values())
        option = tf.argmax(options, axis=1, output_type=tf.int32)
        option = tf.where(is_any(*self._options) & (tf.reduce_max(options, 1) > 0.01), option, -1)
        is_empty = is_any(*roles.LABELS) & ~tf.reduce_any(given, axis=1) & (option < 0)
        lacks_key = is_empty & is_any("values", "one") & (self._exist[:, 0] > 0.5)
        is_truth, is_yes = is_any(*TRUTHS), self.yes > 0.5
        verdicts = [is_truth & is_yes, is_truth & ~is_yes, lacks_key]
        outcome = Outcome(
            tf.cast(tf.stack([*verdicts, is_empty & ~lacks_key], axis=1), tf.float32),
            number,
            sets.only_where(
                given, _items, (given, key, cells, self._part), tf.zeros_like(self._part)
            ),
            tf.one_hot(option, tf.shape(options)[1]),
        )
        outputs = {"reading": reading, "truth": is_yes, "number": number, "key": key}
        return outputs | {"chosen": objects, "option": option, "declines": declines}, outcome


def _items(given: tf.Tensor, key: tf.Tensor, cells: tf.Tensor, part: tf.Tensor) -> tf.Tensor:
    """An outcome's, from the objects [batch, objects] whose values under `key` are given."""
    own = tf.one_hot(key, tf.shape(cells)[1])[..., None] * tf.cast(given, tf.float32)[:, None]
    items = sets.Groups(cells, axes=1).greatest(own)
    counts = tf.reduce_sum(items * part, axis=2)
    is_whole = counts > tf.gather(counts, key, batch_dims=1)[:, None] - 0.5
    return items * tf.cast(is_whole, tf.float32)[..., None]


def agree(found: Outcome, right: Outcome) -> tf.Tensor:
    """Whether they are one answer. [batch]"""
    is_same = tf.reduce_all(found.items == right.items, 2) & (tf.reduce_max(found.items, 2) > 0)
    return (
        (tf.reduce_sum(found.verdict * right.verdict, axis=1) > 0)
        | (_is_close(found.number, right.number) > 0)
        | tf.reduce_any(is_same, axis=1)
        | (tf.reduce_sum(found.options * right.options, axis=1) > 0)
    )


def _is_close(one: tf.Tensor, other: tf.Tensor) -> tf.Tensor:
    """To two decimals, as people write a mean."""
    return tf.cast(tf.abs(one - other) < 0.00501, tf.float32)


def _near(size: tf.Tensor, count: tf.Tensor, doubt: tf.Tensor) -> tf.Tensor:
    """A distribution over whole numbers around `size`, with tails heavy enough to learn from."""

    def weight(whole: tf.Tensor) -> tf.Tensor:
        return 1 / tf.square(1 + tf.square(whole - size) / (0.02 + 0.5 * doubt))

    around = tf.stop_gradient(tf.round(size)) + tf.reshape(tf.range(-2.0, 3.0), [5, 1, 1])
    return tf.where(count >= 0, weight(count) / tf.reduce_sum(weight(around), axis=0), 0.0)


def _sharpened(weight: tf.Tensor) -> tf.Tensor:
    return weight**2 / (weight**2 + (1 - weight) ** 2)

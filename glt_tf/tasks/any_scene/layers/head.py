"""An answer head that points into the scene."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.base import Layer, Part
from glt_tf.layers.linear import project, softmax
from glt_tf.models.config import GLTConfig
from glt_tf.tasks.any_scene import sheet
from glt_tf.tasks.any_scene.layers import sets
from glt_tf.tasks.any_scene.sheet import READINGS, TRUTHS

_EXPLORING = 0.04  # In training every reading keeps some weight, so that a rare one is still found.
_FLOOR = 1e-6  # It bounds the loss of a wrong answer in the data.
_IMPOSSIBLE = -40.0


@keras.saving.register_keras_serializable(package="glt_tf")
class Sharpness(Layer):
    """Turns probabilities into logits. Calibration sets its one weight."""

    def build(self, input_shape: tuple[int, ...] | None = None) -> None:
        self.scale = self.add_weight((), "ones", trainable=False, name="scale")

    def call(self, probabilities: tf.Tensor) -> tf.Tensor:
        """Pads to `sheet.SLOTS`."""
        probabilities = probabilities[:, : sheet.SLOTS]
        logits = tf.math.log(tf.maximum(probabilities, 0.0) + _FLOOR)
        logits = tf.where(probabilities > 0, logits, _IMPOSSIBLE)
        spare = [[0, 0], [0, sheet.SLOTS - tf.shape(logits)[1]]]
        padded = tf.pad(logits * self.scale, spare, constant_values=_IMPOSSIBLE * self.scale)
        return tf.ensure_shape(padded, [None, sheet.SLOTS])


@keras.saving.register_keras_serializable(package="glt_tf")
class PointerHead(Part):
    """Mixes the `READINGS` of the root's and its children's objects, by the root's vector.

    Args:
        hidden_size: The size of the hidden layer that chooses the reading.

    Returns:
        Logits over a sheet's slots. [batch, slots]
    """

    def __init__(self, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_size = hidden_size
        self.logits = Sharpness(name="logits")

    @classmethod
    def for_model(cls, config: GLTConfig, num_answers: int, name: str) -> "PointerHead":
        return cls(config.head_size)

    def build(self, span_shape: tuple[int, ...]) -> None:
        size = self.hidden_size
        self.kernel = self.add_weight((span_shape[-1], size), name="kernel")
        self.bias = self.add_weight((size,), "zeros", name="bias")
        self.readings = self.add_weight((size, len(READINGS) + 1), "zeros", name="readings")
        self.cue_kernel = self.add_weight((size, sheet.NUM_CUES), "zeros", name="cue_kernel")
        self.cue_bias = self.add_weight((sheet.NUM_CUES,), "ones", name="cue_bias")
        self.logits.build()

    def call(
        self,
        span: tf.Tensor,
        denotations: tf.Tensor,
        objects: tf.Tensor,
        operator: tf.Tensor,
        asked: tf.Tensor,
        features: tf.Tensor,
        training: bool | None = None,
    ) -> tf.Tensor:
        hidden = tf.nn.relu(project(span, self.kernel, self.bias))
        scores = project(hidden, self.readings)
        cues = features[..., sheet.CUES] * project(hidden, self.cue_kernel, self.cue_bias)[:, None]
        favour = tf.exp(tf.clip_by_value(tf.reduce_sum(cues, 2, keepdims=True), -4.0, 4.0))
        shares = self._shares(scores[:, :-1], features, training)
        found = _Readings(denotations, operator, asked, features)

        truths = found.truths()
        # Elsewhere this gate could settle at one half, where nothing below it gets a gradient.
        greater, _, less = tf.split(operator[:, sheet.ORDER], 3, axis=1)
        may_negate = tf.maximum(operator[:, sheet.NEGATES], greater * less)  # "no", "different"
        negated = tf.stop_gradient(may_negate) * tf.sigmoid(scores[:, -1:] - 2)
        truths += negated * (1 - 2 * truths)
        weights = tf.concat([shares[name] for name in TRUTHS], axis=1)
        yes, no = (tf.reduce_sum(weights * x, 1, keepdims=True) for x in (truths, 1 - truths))

        total = shares["count"] * found.as_count(found.sizes[:, :1])
        total += shares["distinct"] * found.as_count(found.distinct)
        total += shares["commonest"] * found.commonest()
        declined, nothing = shares["decline"], tf.zeros_like(yes)
        choices = found.choices()
        by_reading = {
            "name": (found.names(), found.names(favour)),
            "value": (found.values, found.favoured_values(favour)),
            "choice": (choices, choices),
        }
        for name, (labels, favoured) in by_reading.items():
            mass, powers = tf.reduce_sum(labels * labels, 1, keepdims=True), favoured * favoured
            powers /= tf.reduce_sum(powers, 1, keepdims=True) + 1e-9
            total += shares[name] * powers * tf.minimum(mass, 1.0)
            rest = shares[name] * tf.nn.relu(1 - mass)
            # Objects that lack the key that is asked for are not "nothing".
            unrecorded = found.exist[:, :1] if name == "value" else 0.0
            declined, nothing = declined + rest * unrecorded, nothing + rest * (1 - unrecorded)
        slots = tf.concat([yes, no, declined, nothing, total[:, sheet.FIRST_COUNT :]], 1)
        return self.logits(slots)

    def _shares(
        self, scores: tf.Tensor, features: tf.Tensor, training: bool | None
    ) -> dict[str, tf.Tensor]:
        """Each reading's weight [batch, 1]. One that the question does not allow gets none."""
        allowed = features[:, 0, sheet.ALLOWS]
        shares = softmax(scores + 1e4 * (allowed - 1))
        if training:
            shares += _EXPLORING * (allowed / tf.reduce_sum(allowed, 1, keepdims=True) - shares)
        return dict(zip(READINGS, tf.split(shares, len(READINGS), axis=1), strict=True))


class _Readings:
    """What each reading makes of one root. Labels' weights are [batch, slots]."""

    def __init__(
        self, denotations: tf.Tensor, operator: tf.Tensor, asked: tf.Tensor, features: tf.Tensor
    ) -> None:
        self._features, self._operator = features, operator
        self._graph = sets.read_graph(features)
        self._sets = denotations * self._graph["is_object"]  # the root's and its children's
        rows = tf.shape(features)[1]
        self._width = sheet.FIRST_COUNT + 1 + sheet.OPTIONS + rows * (sheet.KEYS + 2)
        self.exist = _sharpened(tf.reduce_max(self._sets, axis=2))
        self.sizes = tf.reduce_sum(sets.firm(self._sets), axis=2)

        root = self._sets[:, 0, :, None]
        keys = asked * asked + 1e-12 * tf.reduce_max(features[..., sheet.ASKS], axis=1)
        self._keyed = root * (keys / (tf.reduce_sum(keys, 1, keepdims=True) + 1e-20))[:, None]
        self.values = self._by_slot(self._keyed, features[..., sheet.VALUES])
        self.distinct = tf.reduce_sum(sets.firm(self.values), 1, keepdims=True)

        words = tf.minimum(rows, sheet.MAX_TOKENS)
        self._options = sets.by_option(features, features[:, :words])
        matches = sets.by_option(features, sets.matches(features, words))
        self._in_options = tf.minimum(self._sets[:, :1], matches)

    def names(self, favour: tf.Tensor | float = 1.0) -> tf.Tensor:
        """`favour` [batch, objects, 1] weighs the objects."""
        return self._by_slot(self._sets[:, 0, :, None] * favour, self._features[..., sheet.NAME])

    def favoured_values(self, favour: tf.Tensor) -> tf.Tensor:
        return self._by_slot(self._keyed * favour, self._features[..., sheet.VALUES])

    def truths(self) -> tf.Tensor:
        """[batch, TRUTHS]"""
        _, left, right = tf.unstack(self._sets, axis=1)
        exists, has_left, has_right = tf.split(self.exist, 3, axis=1)
        size, left_size, right_size = tf.split(self.sizes, 3, axis=1)
        left_alone = tf.reduce_max(tf.minimum(left, 1 - right), axis=1, keepdims=True)
        amount = self._operator[:, sheet.AMOUNT]
        truths = [
            exists,
            has_left * has_right,
            1 - _sharpened(left_alone),
            sets.holds(left_size - right_size, amount),
            sets.holds(size - self._operator[:, sheet.NUMBER], amount),
            sets.holds(self.distinct - 1, tf.constant([0.0, 1.0, 0.0])),
        ]
        return tf.clip_by_value(tf.concat(truths, axis=1), 0.0, 1.0)

    def as_count(self, size: tf.Tensor) -> tf.Tensor:
        """A distribution around `size`, with tails heavy enough to learn from."""
        counts = tf.cast(tf.range(self._width) - sheet.FIRST_COUNT, tf.float32)
        possible = (counts >= 0) & (counts <= tf.reduce_sum(self._graph["is_object"], axis=2))
        doubt = tf.reduce_sum(sets.firm(self._sets[:, 0]) * (1 - sets.firm(self._sets[:, 0])), 1)
        spread = 0.02 + 0.5 * tf.stop_gradient(tf.nn.relu(doubt))[:, None]
        weights = tf.where(possible, (1 + (counts - size) ** 2 / spread) ** -2, 0.0)
        return weights / tf.reduce_sum(weights, 1, keepdims=True)

    def choices(self) -> tf.Tensor:
        """An option fits the root's objects. Of two relations, the first holds if it has any."""
        exists = self.exist[:, :1, None]
        holds = tf.where(tf.range(sheet.OPTIONS)[:, None] == 0, exists, 1 - exists)
        fits = tf.reduce_max(self._in_options, 2, keepdims=True)
        fits = tf.where(self._options[..., sheet.IS_OPEN] > 0, holds, fits)
        return self._by_slot(fits, self._options[..., sheet.LABEL])

    def commonest(self) -> tf.Tensor:
        """The option, or else the value, that most of the root's objects have, or fewest."""
        add, labels = tf.math.unsorted_segment_sum, self._options[..., sheet.LABEL]
        options = self._by_slot(tf.reduce_sum(sets.firm(self._in_options), 2, True), labels, add)
        offered = self._by_slot(tf.ones_like(labels), labels)
        values = self._by_slot(sets.firm(self._keyed), self._features[..., sheet.VALUES], add)
        is_choice = tf.reduce_max(offered, 1, keepdims=True) > 0
        totals = tf.where(is_choice, options, values)
        present = tf.where(is_choice, offered, self.values) + 1e-9
        amount = self._operator[:, sheet.AMOUNT]
        scores = 6 * tf.where(amount[:, :1] >= amount[:, 2:], totals, -totals)
        return softmax(scores + tf.where(present > 0.3, 0.0, -1e4))

    def _by_slot(
        self, weights: tf.Tensor, slots: tf.Tensor, combine: Any = tf.math.unsorted_segment_max
    ) -> tf.Tensor:
        """Gathers `weights` [batch, n, m] at their `slots`, of which 0 is none."""
        batch, slots = tf.shape(slots)[0], tf.cast(slots, tf.int32)
        places = slots + self._width * tf.range(batch)[:, None, None]
        inside = (slots > 0) & (slots < self._width)
        found = combine(weights, tf.where(inside, places, -1), batch * self._width)
        return tf.reshape(tf.maximum(found, 0.0), [batch, self._width])


def _sharpened(weight: tf.Tensor) -> tf.Tensor:
    return weight**2 / (weight**2 + (1 - weight) ** 2)

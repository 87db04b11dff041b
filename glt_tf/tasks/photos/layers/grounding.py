"""Scores every text against every box, and from that gives each leaf its boxes.

These few weights are all that pictures teach. Each starts at a value that works without training.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from glt_tf.data.detections import COLOR_SIZE, TEXT_SIZES
from glt_tf.layers.base import Layer
from glt_tf.layers.linear import project
from glt_tf.tasks.photos import tags, vocabulary
from glt_tf.tasks.photos.layers.leaves import Leaves
from glt_tf.tasks.photos.layers.modules import POWER
from glt_tf.tasks.photos.layers.priors import PAIR_FEATURES, Priors, overlaps, pair_features
from glt_tf.tasks.photos.layers.reader import HIDDEN, Dense
from glt_tf.tasks.photos.layers.table import EMBEDDING_SIZE, Texts

_SIGLIP_SCALE = 50.0
_USUAL_LOGIT = -4.0  # of OWL-ViT's, for a box's best name
# The first weights of the features that name a box, and the whole picture, and that give a value.
_NAMING, _VALUING = [[1, 0.4, 0.1, 0.3], [0, 1, 0.3, 0.3]], [0.4, 0.6, 0, 1, 0.7]


class Scorer(Layer):
    """A weighted sum of some features, plus a small network on them that starts at zero.

    Args:
        start: The first weights, and then the first bias.
    """

    def __init__(self, start: Sequence[float], hidden: int = 16, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.start, size = start, len(start) - 1
        self.direct = Dense(size, 1, "zeros")
        self.hidden, self.last = Dense(size, hidden), Dense(hidden, 1, "zeros")
        self.built = True

    def score(self, *features: tf.Tensor) -> tf.Tensor:
        """The features broadcast to the first one's shape."""
        shape = tf.shape(features[0])
        x = tf.stack([tf.broadcast_to(tf.cast(x, tf.float32), shape) for x in features], axis=-1)
        x = tf.ensure_shape(x, [*features[0].shape, len(features)])
        learned = self.direct(x) + self.last(tf.tanh(self.hidden(x / 2)))
        return (
            learned[..., 0] + project(x, tf.constant(self.start[:-1], tf.float32)) + self.start[-1]
        )


class Looks(NamedTuple):
    """What a batch's distinct pictures show. The first eight are [texts, pictures, boxes]."""

    owl: tf.Tensor  # OWL-ViT's logit, above the usual one
    siglip: tf.Tensor  # SigLIP's likeness, above that of an average box
    naming: tf.Tensor  # the log of the chance that it is the box's name
    kind: tf.Tensor  # or that the box's name is of this kind
    kind_owl: tf.Tensor  # `owl`, of any name of this kind
    value: tf.Tensor  # a logit that the box has this value
    value_in_key: tf.Tensor  # the log of its chance among its key's
    expected: tf.Tensor  # the prior's logit for this value
    strength: tf.Tensor  # the best `owl` of any name. [pictures, boxes]
    usual: tf.Tensor  # what an average box adds to `owl`. [texts]
    things: tf.Tensor  # for `Priors`
    boxes: tf.Tensor
    picture: tf.Tensor  # each question's. [batch]

    def of_rows(self, table: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        """From [texts, pictures, boxes] and [batch, n] to [batch, n, boxes]."""
        _, pictures, boxes = tf.unstack(tf.shape(table), 3)
        return tf.gather(tf.reshape(table, [-1, boxes]), rows * pictures + self.picture[:, None])

    def own(self, by_picture: tf.Tensor) -> tf.Tensor:
        return tf.gather(by_picture, self.picture)

    def box_facts(self) -> list[tf.Tensor]:
        """Each is [batch, boxes]."""
        low, high = tf.split(self.own(self.boxes), 2, axis=2)
        area = tf.math.log(tf.reduce_prod(high - low, axis=2) + 1e-3) / 2 + 1.5
        is_whole = tf.broadcast_to(tf.one_hot(0, tf.shape(area)[1]), tf.shape(area))
        return [self.own(self.strength), area, 2 * tf.norm(low + high - 1, axis=2), 2 * is_whole]


class Grounded(NamedTuple):
    chances: tf.Tensor  # that each leaf fits each box. [batch, leaves, boxes]
    presence: tf.Tensor  # for a name, the same if the picture need not have it
    edges: tf.Tensor  # for `modules`. [batch, relations, subject, object]


class Sighted(NamedTuple):
    """Of the nouns that a picture should have, the one that it is least likely to. [batch]"""

    leaf: tf.Tensor
    chance: tf.Tensor  # It stays near a half for what boxes show badly, such as the sky.
    loss: tf.Tensor


@keras.saving.register_keras_serializable(package="glt_tf")
class BoxGrounding(Layer):
    """`look` does what a picture's questions share, and `ground` the rest.

    Args:
        rows: Of the table.
    """

    def __init__(self, rows: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rows = rows
        self.middle = self.add_weight((sum(TEXT_SIZES),), "zeros", trainable=False, name="middle")
        self.naming = self.add_weight((2, 4), "zeros", name="naming")
        self.valuing = self.add_weight((5,), "zeros", name="valuing")
        self.by_key = self.add_weight((rows, 7), "zeros", name="by_key")
        self.by_text = self.add_weight((rows, 2), "zeros", name="by_text")
        self.colors = self.add_weight((EMBEDDING_SIZE, COLOR_SIZE), "zeros", name="colors")
        self.sighting = Scorer([0.7, 0.2, 0.3, 0.3, 0, 0, 0, -1])
        self.present = Scorer([1, 0.2, 0.3, 0.3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1.5])
        self.meant = Scorer([0.6, 0.2, 0.3, 0.3, 0, 0, 0, 0, 0, 0, 0.2, 0, -1, 0])
        self.has = Scorer([0.6, 0.4, 0, 0, 0, 0.6, 1.5, 0, 0, 0, 0, 0, 1.5])
        self.is_thing = Scorer([0.7, 0.3, 0, 0, 0])
        self.relating = Dense(HIDDEN, 2 + PAIR_FEATURES, "zeros")
        self.built = True

    def drift(self) -> tf.Tensor:
        """How far the weights that few questions bear on have moved."""
        sizes = [(3, self.by_key), (5, self.by_text), (1, self.colors), (300, self.relating.kernel)]
        return tf.add_n([cost * tf.reduce_sum(tf.square(x)) for cost, x in sizes])

    def look(self, objects: tf.Tensor, texts: Texts, priors: Priors) -> Looks:
        """`objects` is [batch, boxes, size]."""
        prints = tf.bitcast(tf.fingerprint(objects[:, :, TEXT_SIZES[0] :: 16]), tf.int64)
        distinct, picture = tf.unique(prints)
        firsts = tf.math.unsorted_segment_min(tf.range(tf.size(prints)), picture, tf.size(distinct))
        sizes = [*TEXT_SIZES, 1, COLOR_SIZE, 4]
        *vectors, bias, colors, boxes = tf.split(tf.gather(objects, firsts), sizes, axis=2)

        def shaped(flat: tf.Tensor) -> tf.Tensor:
            return tf.reshape(flat, [texts.size, tf.size(distinct), tf.shape(objects)[1]])

        def flat(by_box: tf.Tensor) -> tf.Tensor:
            return tf.reshape(by_box, [-1, by_box.shape[-1]])

        means = tf.split(self.middle, TEXT_SIZES)
        owl, siglip = (shaped(texts.against(n, flat(vectors[n] - means[n]))) for n in (0, 1))
        usual = texts.against(0, means[0][None])[:, 0]
        is_whole = tf.range(tf.shape(objects)[1]) == 0
        plain_owl, siglip = tf.where(is_whole, 0.0, owl), siglip * _SIGLIP_SCALE
        owl += _column(usual) + bias[..., 0] - _USUAL_LOGIT
        owl = tf.where(is_whole, 0.0, owl)

        weights = tf.gather(self.naming + _NAMING, tf.cast(is_whole, tf.int32))
        features = [owl, siglip, siglip[..., :1], _column(tf.math.log(texts.counts + 2) - 3)]
        logits = sum(weights[:, n] * x for n, x in enumerate(features))
        is_name = _column(texts.counts > 0)
        naming = logits - tf.reduce_logsumexp(tf.where(is_name, logits, -1e4), axis=0)
        chances = tf.exp(tf.minimum(naming, 5.0))
        names = tf.reshape(tf.where(is_name, chances, 0.0), [texts.size, -1])
        names = tf.matmul(tf.stop_gradient(names), texts.embeddings, transpose_a=True)
        things = priors.things(tf.reshape(names, [tf.size(distinct), -1, EMBEDDING_SIZE]), boxes)
        things = tf.stop_gradient(things)

        expected = priors.values(flat(things), texts)
        has_prior = (texts.sorts == vocabulary.QUALITY) | (texts.sorts == vocabulary.PLACE)
        expected = tf.where(
            _column(has_prior), tf.maximum(shaped(tf.stop_gradient(expected)), -9), -5
        )
        colored = texts.embeddings @ self.colors
        colored = shaped(
            tf.matmul(colored, flat(tf.sqrt(tf.nn.relu(colors)) - 0.15), transpose_b=True)
        )
        features = [plain_owl, siglip, siglip[..., :1], colored, expected + 4]
        weights = self.valuing + _VALUING + tf.gather(self.by_key, texts.keys)[:, :5]
        weights = tf.where(texts.sorts[:, None] == vocabulary.PLACE, [0.0, 0, 0, 0, 1], weights)
        value = sum(_column(weights[:, n]) * x for n, x in enumerate(features))
        value = tf.clip_by_value(value + _column(texts.padded(self.by_text)[:, 1]), -30, 30)
        in_key = tf.math.unsorted_segment_sum(tf.exp(value), texts.keys, texts.size)
        return Looks(
            owl,
            siglip,
            naming,
            _of_kinds(chances, texts),
            _of_kinds(tf.exp(2 * owl), texts) / 2,
            value,
            value - tf.math.log(tf.gather(in_key, texts.keys)),
            expected,
            tf.reduce_max(tf.where(is_name, owl, -1e4), axis=0),
            usual,
            things,
            boxes,
            picture,
        )

    def ground(
        self,
        leaves: Leaves,
        rows: tf.Tensor,
        states: tf.Tensor,
        looks: Looks,
        texts: Texts,
        priors: Priors,
    ) -> Grounded:
        """`rows` and `states` are the leaves'."""
        owl, siglip, _, kind, kind_owl, value, in_key, expected = (
            looks.of_rows(x, rows) for x in looks[:8]
        )
        facts = [x[:, None] for x in looks.box_facts()]
        is_whole = facts[-1] > 0
        counts, sorts, keys = (
            tf.gather(x, rows)[..., None] for x in (texts.counts, texts.sorts, texts.keys)
        )

        kind_owl = tf.where(is_whole, 0.0, kind_owl)
        best = tf.reduce_max(kind_owl[..., 1:], axis=2, keepdims=True)
        features = [kind_owl, siglip, tf.maximum(kind, -12) + 2, siglip[..., :1], owl, best]
        features += [
            tf.maximum(kind[..., :1], -12) / 2 + 3,
            tf.math.log(counts + 2) - 4,
            (kind / 2 + 3) * facts[-1],
            *facts,
        ]
        own, seen = (
            tf.gather(texts.padded(self.by_text)[:, :1], rows),
            self._seen(rows, looks, texts),
        )
        presence = tf.sigmoid(
            self.present.score(*features, tf.stop_gradient(seen)[..., None]) + own
        )
        meant = self.meant.score(*features)
        meant = tf.exp(meant - tf.reduce_max(meant, axis=2, keepdims=True))
        names = tf.where(leaves.definiteness[..., None] != tags.ASKED, meant, presence)

        is_place, has_key = sorts == vocabulary.PLACE, keys > 0
        in_key = tf.where(has_key & ~is_place, tf.maximum(in_key, -10) + 1, 0.0)
        looked = [tf.where(is_place, 0.0, x) for x in (value - 4, siglip, expected + 4, facts[-1])]
        is_given = leaves.definiteness[..., None] != tags.ASKED
        features = [
            in_key,
            tf.where(has_key, 0.0, looked[0] + 1),
            *looked[:3],
            tf.where(is_place, expected, 0.0),
            tf.where(is_place & is_given, tf.minimum(expected, 0), 0.0),
        ]
        has = self.has.score(
            *features, looked[3], has_key, is_place, is_given, leaves.is_negated[..., None]
        )
        scale, bias = tf.split(tf.gather(self.by_key, keys[..., 0])[..., 5:], 2, axis=2)
        values = tf.sigmoid(has * (1 + scale) + bias - 1.5 * tf.cast(has_key, tf.float32))

        by_role = {
            tags.NAME: names,
            tags.VALUE: values,
            tags.ANY: tf.sigmoid(self.is_thing.score(*facts)),
            tags.WHOLE: tf.cast(is_whole, tf.float32),
        }
        chances = tf.ones_like(names)
        for role, own in by_role.items():
            chances = tf.where(leaves.roles[..., None] == role, own, chances)
        relating = tf.gather(states, leaves.relating, batch_dims=1)
        return Grounded(chances, presence, self._edges(relating, looks, priors))

    def sighted(self, leaves: Leaves, rows: tf.Tensor, looks: Looks, texts: Texts) -> Sighted:
        """What a question takes for granted is in its own picture sooner than in another."""
        pictures = tf.shape(looks.boxes)[0]
        own = self._seen(rows, looks, texts)
        other = self._seen(rows, looks._replace(picture=(looks.picture + 1) % pictures), texts)
        is_needed = (leaves.roles == tags.NAME) & (leaves.definiteness >= tags.DEFINITE)
        errors = tf.where(
            is_needed & (pictures > 1), tf.nn.softplus(-own) + tf.nn.softplus(other), 0.0
        )
        chances = tf.where(is_needed, tf.sigmoid(tf.stop_gradient(own)), 1.0)
        least = tf.argmin(chances, axis=1, output_type=tf.int32)
        return Sighted(least, tf.reduce_min(chances, axis=1), tf.reduce_sum(errors, axis=1))

    def _seen(self, rows: tf.Tensor, looks: Looks, texts: Texts) -> tf.Tensor:
        """The log of how much better each name fits this picture than it would fit any."""
        owl, siglip, kind = (
            looks.of_rows(x, rows) for x in (looks.kind_owl, looks.siglip, looks.kind)
        )
        return self.sighting.score(
            *(tf.reduce_max(x[..., 1:], axis=2) for x in (owl, siglip, tf.maximum(kind, -12) + 2)),
            siglip[..., 0],
            tf.maximum(kind[..., 0], -12) / 2 + 3,
            tf.math.log(tf.gather(texts.counts, rows) + 2) - 4,
            tf.gather(looks.usual, rows),
        )

    def _edges(self, states: tf.Tensor, looks: Looks, priors: Priors) -> tf.Tensor:
        """A graph notes few of the relations that hold, so each word's are made likelier."""
        noted = priors.relations(looks.own(priors.pairs(looks.things, looks.boxes)), states)
        scale, bias, weights = tf.split(self.relating(states), [1, 1, PAIR_FEATURES], axis=2)
        geometry = tf.einsum("bwf,bsof->bwso", weights, looks.own(pair_features(looks.boxes)))
        logits = (
            tf.stop_gradient(noted) * (1 + scale[..., None]) + 2 + 3 * bias[..., None] + geometry
        )
        inside = overlaps(looks.boxes)[1][..., 0]
        is_same = tf.minimum(inside, tf.linalg.matrix_transpose(inside)) > 0.9
        return tf.where(looks.own(is_same)[:, None], 0.0, tf.sigmoid(logits) ** POWER)


def _column(by_text: tf.Tensor) -> tf.Tensor:
    return by_text[:, None, None]


def _of_kinds(amounts: tf.Tensor, texts: Texts) -> tf.Tensor:
    """The log of each text's amount [texts, ...], with those of the names of its kind."""
    pairs = tf.where(texts.kinds > 0)
    members, kinds = tf.gather(amounts, pairs[:, 0]), tf.gather_nd(texts.kinds, pairs)
    return tf.math.log(amounts + tf.math.unsorted_segment_sum(members, kinds, texts.size) + 1e-12)

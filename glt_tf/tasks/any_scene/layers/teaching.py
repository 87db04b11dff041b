"""Teaches the reader from the tags of generated questions. See `examples.FIELDS`."""

from collections.abc import Mapping

import tensorflow as tf

from glt_tf.tasks.any_scene import roles, sheet
from glt_tf.tasks.any_scene.examples import TAGS
from glt_tf.tasks.any_scene.language.labels import LABEL_TYPES
from glt_tf.tasks.any_scene.layers.leaves import Words
from glt_tf.tasks.any_scene.layers.reader import Read

Tensors = Mapping[str, tf.Tensor]
_NAMING = [LABEL_TYPES.index("name"), LABEL_TYPES.index("kind")]
_EXTENTS = 0.3  # the weight of what only asking back needs


def untagged(given: Tensors) -> tf.Tensor:
    """1 for a question that has only its answer. [batch, 1, 1]"""
    return tf.cast(given["tagged_reading"] == 0, tf.float32)[:, None, None]


def loss(read: Read, given: Tensors) -> tf.Tensor:
    """[batch]"""
    tags = dict(zip(TAGS, tf.unstack(given["tags"], axis=2), strict=True))
    is_tagged = tags["role"] > 0
    labels = tf.concat([tags["no_label"][..., None] > 0, given["tagged_labels"] > 0], axis=2)
    among = tf.reduce_logsumexp(tf.where(labels, read.labels, -1e4), axis=2)
    relations = _binary(read.relations, _relations(given))
    by_word = [
        _choice(read.roles, tags["role"]),
        tf.where(tf.reduce_any(labels, 2), tf.reduce_logsumexp(read.labels, 2) - among, 0.0),
        _choice(read.keys, tags["key"]),
        _choice(read.other_keys, tags["other_key"]),
        tf.where(tags["relates"] > 0, tf.reduce_sum(relations, axis=2), 0.0),
        tf.where(tags["order"] > 0, tf.reduce_sum(_binary(read.orders, _orders(tags)), 2), 0.0),
        _binary(read.is_option, tags["is_option"]),
        _binary(read.is_definite, tags["start"] > 0),
        _EXTENTS * (_choice(read.starts, tags["start"]) + _choice(read.ends, tags["end"])),
    ]
    total = tf.reduce_sum(tf.where(is_tagged, tf.add_n(by_word), 0.0), axis=1)
    total += 2 * _choice(read.reading, given["tagged_reading"])
    return total + _choice(read.asked, given["tagged_key"]) + _spelt_names(read, given)


def _spelt_names(read: Read, given: Tensors) -> tf.Tensor:
    """Without tags, a word that spells a name in a photograph's graph is taught as that name.

    Such graphs leave so much out that answers alone would teach it to pass over nouns.
    """
    is_name = tf.reduce_any(given["label_types"][..., None] == _NAMING, axis=2)
    is_name &= tf.reduce_any(given["members"] > 0, axis=2)
    spells = (given["words"][:, :, None] == given["labels"][:, None]) & is_name[:, None]
    among = tf.reduce_logsumexp(tf.where(spells, read.labels[..., 1:], -1e4), axis=2)
    role = tf.nn.log_softmax(read.roles)[..., list(roles.ROLES).index("name")]
    errors = tf.where(
        tf.reduce_any(spells, 2), tf.reduce_logsumexp(read.labels, 2) - among - role, 0.0
    )
    is_taught = (given["tagged_reading"] == 0) & (given["setting"] == sheet.PHOTOGRAPH)
    return tf.where(is_taught, tf.reduce_sum(errors, axis=1), 0.0)


def blurred(read: Read, given: Tensors) -> Read:
    """Its logits, at a temperature of 1 + `blur`."""
    return Read(*(x / tf.reshape(1 + given["blur"], [-1, *[1] * (x.shape.rank - 1)]) for x in read))


def taught(words: Words, given: Tensors) -> Words:
    """With the tags in place of what the reader said, where there are any.

    Without tags only a photograph's question may be read as "one", which would be an easy way to
    earn the answer from too many objects.
    """
    is_one = tf.one_hot(roles.READINGS.index("one"), len(roles.READINGS))
    is_shut = is_one * tf.cast(given["setting"] != sheet.PHOTOGRAPH, tf.float32)[:, None]
    words = words._replace(reading=words.reading * (1 - is_shut))
    tags = dict(zip(TAGS, tf.unstack(given["tags"], axis=2), strict=True))
    labels = tf.pad(given["tagged_labels"], [[0, 0], [0, 0], [1, 0]])
    label = tf.argmax(labels, axis=2, output_type=tf.int32) + 1

    def certain(index: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
        return tf.one_hot(tf.nn.relu(index - 1), tf.shape(like)[-1])

    known = Words(
        certain(tags["role"], words.roles),
        certain(label, words.labels),
        certain(tags["key"], words.keys),
        certain(tags["other_key"], words.other_keys),
        _relations(given),
        _orders(tags),
        tf.cast(tags["is_option"], tf.float32),
        certain(given["tagged_reading"], words.reading),
        certain(given["tagged_key"], words.asked),
    )
    is_tagged = given["tagged_reading"] > 0
    return Words(
        *(
            tf.ensure_shape(
                tf.where(tf.reshape(is_tagged, [-1, *[1] * (own.shape.rank - 1)]), other, own),
                own.shape,
            )
            for own, other in zip(words, known, strict=True)
        )
    )


def _relations(given: Tensors) -> tf.Tensor:
    return tf.concat(tf.unstack(given["tagged_relations"], axis=3), axis=2)


def _orders(tags: Tensors) -> tf.Tensor:
    return tf.cast(tags["order"][..., None] // [4, 2, 1] % 2, tf.float32)


def _choice(logits: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
    """`index` counts from 1, and 0 teaches nothing."""
    errors = tf.nn.sparse_softmax_cross_entropy_with_logits(tf.nn.relu(index - 1), logits)
    return tf.where(index > 0, errors, 0.0)


def _binary(logits: tf.Tensor, truths: tf.Tensor) -> tf.Tensor:
    return tf.nn.softplus(logits) - tf.cast(truths, tf.float32) * logits

"""Answers along the parser's tree where that is sure, and by the whole chart elsewhere."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from glt_tf.chart.parser import Parser
from glt_tf.core import runtime
from glt_tf.data.batch import Batch
from glt_tf.models import shortcut
from glt_tf.models.backends import Backend, make_backend
from glt_tf.models.glt import GLT


def make_answering(model: keras.Model, name: str) -> Callable[[Batch], np.ndarray]:
    """From a batch to its logits. A backend that is asked for by name fills the whole chart."""
    backend, found = make_backend(model, name), shortcut_of(model)
    if name != "auto" or backend.name == "xla" or not found:
        return backend.logits
    run, least = along_trees(model, backend, found), found.threshold(shortcut.PRUNE)

    def logits(batch: Batch) -> np.ndarray:
        scores, sureness = run(batch)
        if len(unsure := np.flatnonzero(~(sureness > least))):
            scores[unsure] = backend.logits(batch.take(unsure))
        return scores

    return logits


def shortcut_of(model: keras.Model) -> shortcut.Shortcut | None:
    """The model's, unless it has been trained further since."""
    found = model.shortcut if isinstance(model, GLT) and model.is_standard else None
    return found if found and found.is_for(model.text_weights) else None


def along_trees(
    model: GLT, backend: Backend, found: shortcut.Shortcut
) -> Callable[[Batch], tuple[np.ndarray, np.ndarray]]:
    """From a batch to its logits, and their sureness, which is 0 once the weights have changed."""

    def checked(surprise: tf.Tensor) -> tf.Tensor:
        return tf.where(found.is_for(model.text_weights), surprise, np.inf)

    def in_graph(*batch: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        logits, surprise = model.logits_and_penalty(*batch, parser=found.parser)
        return logits, checked(surprise)

    def parse(tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        bounds, surprise = _parse_sentences(found.parser, tokens)
        return bounds, checked(surprise)

    is_kernel, specs = backend.name == "kernel", model.input_specs()
    traced = tf.function(parse if is_kernel else in_graph, autograph=False)
    function = traced.get_concrete_function(*(specs[:1] if is_kernel else specs))

    def run(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        if is_kernel:
            with runtime.on_this_thread():
                bounds, surprise = function(tf.constant(batch.tokens, tf.int32))
            logits = backend.logits(batch, bounds.numpy())  # type: ignore[call-arg]
        else:
            logits, surprise = function(*map(tf.constant, batch, (x.dtype for x in specs)))
        return np.array(logits), shortcut.sureness(np.asarray(logits), surprise.numpy())

    return run


def _parse_sentences(parser: Parser, tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Trees [batch, sentences, words - 1, 2], and each question's surprise."""
    is_said = tokens[:, :, 0] != 0
    places = tf.cast(tf.where(is_said), tf.int32)
    bounds, surprise = parser.parse(tf.gather_nd(tokens, places))
    order = tf.cumsum(tf.cast(tf.reshape(is_said, [-1]), tf.int32)) - 1  # Empty ones repeat a tree.
    bounds = tf.gather(bounds, tf.reshape(order, tf.shape(is_said)))
    return bounds, tf.math.segment_sum(surprise, places[:, 0])

"""Starts a model from another's weights."""

from collections.abc import Mapping, Sequence
from typing import Literal

import keras
import numpy as np
from scipy import special

SHARPNESS = 15.0  # of the softmax over cosine similarities


def copy_weights(parent: keras.Model, model: keras.Model, new_objects: bool) -> None:
    """New words and answers come last. They start as the mean of the old, so they upset nothing.

    So do new modules. A layer that the parent lacks keeps its initial weights, and the head's
    new inputs start with weights of zero.
    """
    names = {layer.name for layer in parent.layers}
    added = {id(w) for layer in model.layers if layer.name not in names for w in layer.weights}
    shared = [weight for weight in model.weights if id(weight) not in added]
    before, after = (getattr(each.config, "head_compares", False) for each in (parent, model))
    gains_comparison = after and not before
    for source, target in zip(parent.weights, shared, strict=True):
        if new_objects and target is model.object_encoder.embedding.kernel:
            target.assign(np.zeros(target.shape))
            continue
        growth = [(0, new - old) for old, new in zip(source.shape, target.shape, strict=True)]
        is_input = gains_comparison and target is model.head.hidden.kernel
        mode: Literal["constant", "mean"] = "constant" if is_input else "mean"
        target.assign(np.pad(source.numpy(), growth, mode) if growth else source)
    if hasattr(getattr(model, "decoder", None), "pointer"):  # Its last embedding is for a copy.
        old, new = (each.decoder.embedding.embeddings for each in (parent, model))
        new.assign(np.concatenate([new.numpy()[:-1], old.numpy()[-1:]]))


def place_new_words(
    model: keras.Model, words: Sequence[str], known: int, vectors: Mapping[str, np.ndarray]
) -> None:
    """Starts each word after the first `known` among the known ones nearest in `vectors`."""
    old = [index for index in range(known) if words[index] in vectors]
    new = [index for index in range(known, len(words)) if words[index] in vectors]
    if not (old and new and hasattr(model, "embedding")):
        return
    pretrained = np.array([vectors[words[index]] for index in old + new])
    pretrained = pretrained - pretrained.mean(axis=0)
    pretrained /= np.maximum(np.linalg.norm(pretrained, axis=1, keepdims=True), 1e-9)
    similarity = pretrained[len(old) :] @ pretrained[: len(old)].T
    table = model.embedding.embeddings.numpy()
    table[new] = special.softmax(SHARPNESS * similarity, axis=1) @ table[old]
    model.embedding.embeddings.assign(table)

"""Encodes objects on the kernel's threads, for a model whose encoding of an object is affine.

TensorFlow then encodes only `basis_scene`, and each object is a weighted sum of that scene's.
"""

import numpy as np


def basis_scene(object_size: int) -> np.ndarray:
    """An object for each feature, and one with none. [1, object_size + 1, object_size]"""
    return np.eye(object_size + 1, object_size, dtype=np.float32)[None]


def coordinates(objects: np.ndarray, num_objects: np.ndarray) -> np.ndarray:
    """Each object's weights on `basis_scene`, which sum to 1. [batch, objects, size + 1]"""
    present = np.arange(objects.shape[1]) < num_objects[:, None]
    features = np.where(present[..., None], objects, 0).astype(np.float32)
    return np.concatenate([features, 1 - features.sum(axis=2, keepdims=True)], axis=2)

"""Tells whether the kernel computes what a model's layers do."""

import inspect
from typing import Any

from glt_tf.layers.base import is_replaced, with_sublayers


def unknown_part(layers: Any) -> str | None:
    """Why the kernel cannot stand in for a nest of layers, if one of them is not the built-in."""
    for layer in with_sublayers(layers):
        kind = type(layer)
        if kind.__module__.startswith("keras."):
            continue
        if not kind.__module__.startswith("glt_tf."):
            return f"the kernel does not know the layer {kind.__name__}"
        for owner in (base for base in kind.__mro__ if base.__module__.startswith("glt_tf.")):
            for name, value in vars(owner).items():
                computes = inspect.isfunction(value) and name not in ("__init__", "build")
                if computes and is_replaced(layer, name):
                    return f"{kind.__name__}.{name} has been replaced"
    return None

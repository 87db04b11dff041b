"""Tells whether the kernel computes what a model's layers do."""

import hashlib
import inspect
from pathlib import Path
from typing import Any

from glt_tf.layers.base import is_replaced, with_sublayers

PACKAGE = Path(__file__).parents[2]
# The files whose equations the kernel repeats.
REPEATED = [
    "chart/costs.py",
    "chart/recurrence.py",
    "layers/activations.py",
    "layers/answer_head.py",
    "layers/composition.py",
    "layers/grounding.py",
    "layers/linear.py",
    "layers/module_mixture.py",
    "layers/modules/intersection.py",
    "layers/modules/skip.py",
    "layers/modules/union.py",
    "layers/modules/visual.py",
    "layers/span_lstm.py",
    "layers/width_norm.py",
]
# Their `source_digest`. After editing one, make the kernel agree with it, and then update this.
REPEATED_DIGEST = "2b73d2238b867e5c"


def source_digest() -> str:
    text = "".join((PACKAGE / name).read_text("utf-8") for name in REPEATED)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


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
    if (digest := source_digest()) != REPEATED_DIGEST:
        return f"the layers' source has been edited (its digest is {digest}; see {__name__})"
    return None

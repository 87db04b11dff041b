"""The layers whose equations the kernel repeats. Importing this does not import Numba."""

import inspect
from collections.abc import Collection, Sequence

import keras

from glt_tf.layers.answer_head import AnswerHead
from glt_tf.layers.base import is_replaced, with_sublayers
from glt_tf.layers.composition import Composition
from glt_tf.layers.grounding import Grounding
from glt_tf.layers.module_mixture import ModuleMixture
from glt_tf.layers.modules.intersection import Intersection
from glt_tf.layers.modules.skip import Skip
from glt_tf.layers.modules.union import Union
from glt_tf.layers.modules.visual import Visual
from glt_tf.layers.object_encoder import ObjectEncoder
from glt_tf.layers.span_lstm import GivenSpans
from glt_tf.layers.width_norm import WidthNorm

# These very classes. A subclass may compute anything.
COVERED: Collection[type] = {
    AnswerHead,
    Composition,
    GivenSpans,
    Grounding,
    Intersection,
    ModuleMixture,
    ObjectEncoder,
    Skip,
    Union,
    Visual,
    WidthNorm,
    keras.layers.Dense,
}


def why_not_covered(layers: Sequence[object]) -> str | None:
    """Why the kernel cannot stand in for a nest of layers, or None if it can."""
    for layer in with_sublayers(layers):
        kind = type(layer)
        if kind not in COVERED:
            return f"the kernel does not know the layer {kind.__name__}"
        for owner in (base for base in kind.__mro__ if base.__module__.startswith("glt_tf.")):
            for name, value in vars(owner).items():
                computes = inspect.isfunction(value) and name not in ("__init__", "build")
                if computes and is_replaced(layer, name):
                    return f"{kind.__name__}.{name} has been replaced"
    return None

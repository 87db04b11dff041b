"""The Keras layers, and the names of a model's parts. Importing this does not import TensorFlow."""

from collections.abc import Callable
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.core.registry import Registry
from glt_tf.core.tree import QUESTION, SPAN, WORD

module_registry = Registry[Any](
    "module",
    {
        "SKIP": "glt_tf.layers.modules.skip:Skip",
        "INTERSECTION": "glt_tf.layers.modules.intersection:Intersection",
        "UNION": "glt_tf.layers.modules.union:Union",
        "VISUAL": "glt_tf.layers.modules.visual:Visual",
        "NEGATE": "glt_tf.tasks.any_scene.layers.modules:Negate",
        "RELATE": "glt_tf.tasks.any_scene.layers.modules:Relate",
        "RELATE_BACK": "glt_tf.tasks.any_scene.layers.modules:RelateBack",
        "RANK": "glt_tf.tasks.any_scene.layers.modules:Rank",
    },
)
composition_registry = Registry[Any](
    "composition", {"glt": "glt_tf.layers.composition:Composition"}
)
grounding_registry = Registry[Any](
    "grounding",
    {
        "glt": "glt_tf.layers.grounding:Grounding",
        "labels": "glt_tf.tasks.any_scene.layers.grounding:LabelGrounding",
        "boxes": "glt_tf.tasks.photos.layers.modules:BoxLeaves",
    },
)
head_registry = Registry[Any](
    "head",
    {
        "glt": "glt_tf.layers.answer_head:AnswerHead",
        "pointer": "glt_tf.tasks.any_scene.layers.head:PointerHead",
    },
)

MODULES = tuple(module_registry)[:4]  # the paper's four


def register_module(name: str) -> Callable[[Any], Any]:
    """Makes a `DenotationModule` known by a name, for --modules and `GLTConfig.modules`.

    Args:
        name: It is written in capitals wherever it appears.

    Returns:
        A decorator for the class.

    Example:
        @glt_tf.register_module("DIFFERENCE")
        class Difference(glt_tf.DenotationModule):
            def call(self, span, left, right, objects):
                return left * (1 - right)
    """
    if isinstance(name, str) and (name := name.upper()) in (WORD, QUESTION, SPAN):
        raise InputError(f"{name} is a kind of node in a tree; choose another name")
    return module_registry.register(name)


register_composition = composition_registry.register
register_grounding = grounding_registry.register
register_head = head_registry.register

"""What the layers share."""

import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from glt_tf.core.errors import InputError

_PACKAGE = Path(__file__).parent.parent


@contextlib.contextmanager
def in_float32() -> Iterator[None]:
    """Layers that are made within the block ignore Keras's global dtype policy."""
    policy, floatx = keras.config.dtype_policy(), keras.config.floatx()
    keras.config.set_dtype_policy("float32")
    keras.config.set_floatx("float32")
    try:
        yield
    finally:
        keras.config.set_floatx(floatx)
        keras.config.set_dtype_policy(policy)


class Layer(keras.layers.Layer):
    """Keeps each argument of `__init__` as an attribute of that name, and so has its config."""

    def get_config(self) -> dict[str, Any]:
        kinds = [kind for kind in type(self).__mro__ if issubclass(kind, Layer)]
        own = [vars(kind)["__init__"] for kind in kinds if "__init__" in vars(kind)]
        names: list[str] = []
        for init in own:
            names += inspect.signature(init).parameters
            if not _takes_any_name(init):  # so its parents' other arguments cannot be given
                break
        kept = {name: getattr(self, name) for name in names if name in vars(self)}
        return super().get_config() | kept


class Part(Layer):
    """A grounding, a composition, a module or a head: a layer that the chart calls.

    Beyond its usual arguments, `call` gets whatever else it names of the values that
    docs/guide/extending.md lists. Among them is `prepared`: a dict with the results of the two
    methods below, which do work once that would be the same for every span.
    """

    needs_graph = False  # True keeps a model off XLA, as for scenes whose sizes vary widely.

    @classmethod
    def for_model(cls, config: Any, num_answers: int, name: str) -> "Part":
        """Makes the part for a model with this `GLTConfig`, which then gives it `name`."""
        return cls()

    def folded_weights(self) -> dict[str, tf.Tensor]:
        """What depends on the weights alone, such as a product of two."""
        return {}

    def per_scene(self, objects: tf.Tensor) -> dict[str, tf.Tensor]:
        """What depends on the scene, such as its edges. Each result is [batch, ...].

        Like `call`, it may also name `features` and `present`.
        """
        return {}


def named_by(method: Callable[..., object], offered: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `offered` that `method` has a parameter for."""
    parameters = inspect.signature(method).parameters
    return {name: value for name, value in offered.items() if name in parameters}


def accepted_by(method: Callable[..., object], offered: Mapping[str, Any]) -> dict[str, Any]:
    """As `named_by`, but a method with `**kwargs` gets them all."""
    return dict(offered) if _takes_any_name(method) else named_by(method, offered)


def _takes_any_name(method: Callable[..., object]) -> bool:
    parameters = inspect.signature(method).parameters.values()
    return any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)


def call_part(part: Part, *inputs: tf.Tensor, **named: object) -> tf.Tensor:
    """Calls a part, or says which of its parameters has no value."""
    try:
        inspect.signature(part.call).bind(*inputs, **accepted_by(part.call, named))
    except TypeError as error:
        raise InputError(
            f"{type(part).__name__}.call: {error}; a trait needs the grounding that makes it"
        ) from None
    return part(*inputs, **named)


def is_replaced(layer: keras.layers.Layer, method: str) -> bool:
    """Whether code from outside this package has overridden or patched a method."""
    code = getattr(getattr(layer, method), "__code__", None)
    return code is None or not Path(code.co_filename).is_relative_to(_PACKAGE)


def with_sublayers(layers: Any) -> list[keras.layers.Layer]:
    """Every layer in a nest of them, and every layer within those."""
    return [
        inner for layer in tf.nest.flatten(layers) if layer for inner in layer._flatten_layers()
    ]


@contextlib.contextmanager
def computing_in(dtype: str, layers: Any) -> Iterator[None]:
    """Within the block, these layers compute in `dtype`. Their weights stay in float32."""
    before = [(x, x.dtype_policy) for x in with_sublayers(layers) if x.compute_dtype != dtype]
    for layer, _ in before:
        layer.dtype_policy = dtype if dtype == "float32" else f"mixed_{dtype}"
    try:
        yield
    finally:
        for layer, policy in before:
            layer.dtype_policy = policy

"""Turns networks into a graph of constants, and such a graph back into the networks' weights."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from glt_tf.core.errors import InputError
from object_detection.detector import INPUT

Outputs = Callable[[tf.Tensor], dict[str, tf.Tensor]]  # from uint8 [height, width, 3]

_HALVED_FROM = 4096  # Constants with this many numbers are stored in float16.
_HALF = "_half"
_WEIGHT = "/resource"  # ends the name of a variable's node


def freeze(outputs: Outputs) -> GraphDef:
    """A graph of constants and core ops, which runs without tf-models."""
    traced = _trace(outputs)
    graph = convert_variables_to_constants_v2(traced).graph.as_graph_def()
    for node in graph.node:  # They only ordered the variables' reads.
        node.input[:] = [name for name in node.input if not name.startswith("^")]
    graph = tf.compat.v1.graph_util.extract_sub_graph(graph, list(traced.structured_outputs))
    _halve_constants(graph)
    return graph


def thaw(graph: GraphDef, outputs: Outputs, origin: object) -> None:
    """Gives the networks behind `outputs` the weights of a graph frozen from such networks."""
    traced = _trace(outputs)
    variables = {id(variable.handle): variable for variable in traced.variables}
    targets = {inner.op.name: variables.get(id(outer)) for outer, inner in traced.graph.captures}
    stored = {n.name.removesuffix(_HALF): n for n in graph.node if n.op == "Const"}
    own, given = (
        sorted((name for name in names if name.endswith(_WEIGHT)), key=_in_order_of_making)
        for names in (targets, stored)
    )
    try:
        for target, source in zip(own, given, strict=True):
            value = tf.make_ndarray(stored[source].attr["value"].tensor)
            targets[target].assign(value.astype(np.float32))  # type: ignore[union-attr]
    except ValueError:
        raise InputError(f"{origin}: has other networks or classes than this run") from None


def _in_order_of_making(name: str) -> list[Any]:
    """Keras numbers its layers from wherever the process had got to, so only the order holds."""
    parts = (re.fullmatch(r"(.*?)(?:_(\d+))?", part) for part in name.split("/"))
    return [(part[1], int(part[2] or 0)) for part in parts if part]


def _trace(outputs: Outputs) -> Any:
    def named(image: tf.Tensor) -> dict[str, tf.Tensor]:
        return {name: tf.identity(x, name) for name, x in outputs(image).items()}

    spec = tf.TensorSpec([None, None, 3], tf.uint8, INPUT)
    return tf.function(named, [spec], autograph=False).get_concrete_function()


def _halve_constants(graph: GraphDef) -> None:
    for node in [node for node in graph.node if node.op == "Const"]:
        value = tf.make_ndarray(node.attr["value"].tensor)
        if value.dtype != np.float32 or value.size < _HALVED_FROM or np.abs(value).max() > 1e4:
            continue
        half = graph.node.add(name=node.name + _HALF, op="Const")
        half.attr["dtype"].type = tf.float16.as_datatype_enum
        half.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value.astype(np.float16)))
        node.op, node.input[:] = "Cast", [half.name]
        node.ClearField("attr")
        node.attr["SrcT"].type = tf.float16.as_datatype_enum
        node.attr["DstT"].type = tf.float32.as_datatype_enum

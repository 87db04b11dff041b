"""Tensors as gRPC carries them."""

import math
from collections.abc import Mapping

import numpy as np

from glt_tf.core import runtime
from glt_tf.data.runner import column

runtime.start_tensorflow()

import tensorflow as tf  # noqa: E402
from tensorflow.core.framework.tensor_pb2 import TensorProto  # noqa: E402
from tensorflow.core.framework.types_pb2 import DT_STRING  # noqa: E402
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef  # noqa: E402

from serving.errors import Code, ServingError, invalid  # noqa: E402

_CHUNK = 1 << 14  # numbers. Other threads get their turn in between.
_FIELDS: dict[type, str] = {np.float32: "float_val", np.float64: "double_val", np.int32: "int_val"}
_FIELDS |= {np.int64: "int64_val", np.bool: "bool_val"}
_NUMBERS = {tf.as_dtype(kind).as_datatype_enum: kind for kind in _FIELDS}


def input_shapes(signatures: Mapping[str, SignatureDef]) -> dict[str, dict[str, list[int]]]:
    """By signature, then by input. An unknown size is -1."""
    return {
        key: {name: [d.size for d in info.tensor_shape.dim] for name, info in s.inputs.items()}
        for key, s in signatures.items()
    }


def fill_proto(proto: TensorProto, array: np.ndarray, packed: bool) -> None:
    """Numbers go in `tensor_content` if `packed`. TF Serving answers in the typed fields."""
    proto.dtype = tf.as_dtype(array.dtype).as_datatype_enum
    for size in array.shape:
        proto.tensor_shape.dim.add(size=size)
    if array.dtype == object:
        proto.string_val.extend(array.ravel().tolist())
    elif packed or array.dtype.type not in _FIELDS:
        proto.tensor_content = array.tobytes()
    else:
        field, numbers = getattr(proto, _FIELDS[array.dtype.type]), array.ravel()
        for start in range(0, array.size, _CHUNK):
            field.extend(numbers[start : start + _CHUNK].tolist())


def from_proto(name: str, proto: TensorProto, max_bytes: int) -> np.ndarray:
    """A short list of values is repeated to fill its shape, so the shape is bounded first."""
    shape = [dim.size for dim in proto.tensor_shape.dim]
    try:
        repeated = len(proto.string_val[-1]) if proto.string_val else 0
        filled = max(0, math.prod(shape) - len(proto.string_val)) * max(4, repeated)
        if filled > max_bytes:
            message = f'"{name}" has shape {shape}, over the limit of {max_bytes:,} bytes'
            raise ServingError(Code.RESOURCE_EXHAUSTED, message)
        if min(shape, default=0) < 0:
            raise ValueError("a negative size")
        if proto.dtype in _NUMBERS and (content := proto.tensor_content):
            return np.frombuffer(content, _NUMBERS[proto.dtype]).reshape(shape)  # with one copy
        if proto.dtype == DT_STRING and len(proto.string_val) == math.prod(shape):
            # A generator, unlike `make_ndarray`, lets other threads run between the copies.
            return column(text for text in proto.string_val).reshape(shape)
        return np.asarray(tf.make_ndarray(proto))
    except (KeyError, TypeError, ValueError) as error:
        raise invalid(f'tensor "{name}" is malformed: {error}') from None

"""Tensors as gRPC carries them."""

import math
from collections.abc import Mapping

import numpy as np

from glt_tf.core import runtime

runtime.start_tensorflow()

import tensorflow as tf  # noqa: E402
from tensorflow.core.framework.tensor_pb2 import TensorProto  # noqa: E402
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef  # noqa: E402

from serving.errors import Code, ServingError, invalid  # noqa: E402

_CHUNK = 1 << 14  # numbers. Other threads get their turn in between.
_FIELDS = {"float32": "float_val", "float64": "double_val", "int32": "int_val"}
_FIELDS |= {"int64": "int64_val", "bool": "bool_val"}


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
    elif packed or array.dtype.name not in _FIELDS:
        proto.tensor_content = array.tobytes()
    else:
        for part in np.array_split(array.ravel(), array.size // _CHUNK + 1):
            getattr(proto, _FIELDS[array.dtype.name]).extend(part.tolist())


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
        return np.asarray(tf.make_ndarray(proto))
    except (KeyError, TypeError, ValueError) as error:
        raise invalid(f'tensor "{name}" is malformed: {error}') from None

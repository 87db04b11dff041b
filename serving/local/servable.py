"""One loaded version. It goes through the graph-mode loader, as it does in TF Serving."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef, TensorInfo
from tensorflow_serving.apis import prediction_log_pb2

from glt_tf.data.runner import DEFAULT_SIGNATURE, Tensors
from glt_tf.exporting.versions import WARMUP_FILE
from serving.errors import Code, ServingError, invalid
from serving.proto_tensors import from_proto

_MAX_WARMUP_BYTES = 1 << 30


class Servable:
    """A SavedModel in a session of its own, which closes when the last request lets go of it.

    Args:
        folder: The version's folder.
        threads: The sizes of TensorFlow's intra-op and inter-op pools; 0 leaves one to it.
    """

    def __init__(self, folder: Path, threads: tuple[int, int] = (0, 0)) -> None:
        self.folder = folder
        config = tf.compat.v1.ConfigProto(
            intra_op_parallelism_threads=threads[0], inter_op_parallelism_threads=threads[1]
        )
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        with self._session.graph.as_default():
            loaded = tf.compat.v1.saved_model.load(self._session, ["serve"], str(folder))
        self.signatures: dict[str, SignatureDef] = dict(loaded.signature_def)
        # Each caller's own thread runs its ops, so that a light request never queues behind them.
        self._options = tf.compat.v1.RunOptions(inter_op_thread_pool=0 if threads[1] else -1)

    @cached_property
    def dtypes(self) -> dict[str, dict[str, np.dtype]]:
        """Of each signature's inputs."""
        public = {key: x for key, x in self.signatures.items() if not key.startswith("__")}
        return {key: {n: dtype_of(x) for n, x in s.inputs.items()} for key, s in public.items()}

    def signature(self, name: str) -> SignatureDef:
        if name not in self.signatures or name.startswith("__"):
            raise ServingError(
                Code.FAILED_PRECONDITION, f'Serving signature key "{name}" not found.'
            )
        return self.signatures[name]

    def check(self, name: str, inputs: Tensors, wanted: Sequence[str]) -> int:
        """Refuses a request that does not fit the signature. Returns its number of rows."""
        signature = self.signature(name)
        if set(inputs) != set(signature.inputs):
            raise invalid(f"the inputs are {sorted(inputs)}, not {sorted(signature.inputs)}")
        if len(set(wanted).intersection(signature.outputs)) != len(wanted):
            raise invalid(f"output_filter must name some of {sorted(signature.outputs)}, once each")
        for key, array in inputs.items():
            info = signature.inputs[key]
            if array.dtype != dtype_of(info):
                given, expected = (tf.as_dtype(x).name for x in (array.dtype, info.dtype))
                raise invalid(f'"{key}" must be {expected}, not {given}')
            if not tf.TensorShape(info.tensor_shape).is_compatible_with(array.shape):
                shape = [dim.size for dim in info.tensor_shape.dim]
                raise invalid(f'"{key}" has shape {list(array.shape)}, but must fit {shape}')
        sizes = {array.shape[:1] for array in inputs.values()}
        if len(sizes) != 1 or () in sizes:
            raise invalid("all inputs must have the same number of rows")
        return int(sizes.pop()[0])

    def numbers_per_row(self, name: str, wanted: Sequence[str]) -> int:
        """How large a row's outputs are, as far as their shapes are known."""
        outputs = self.signature(name).outputs
        shapes = (outputs[key].tensor_shape.dim for key in wanted or outputs)
        return sum(abs(math.prod(dim.size for dim in shape)) for shape in shapes)

    def run(self, name: str, inputs: Tensors, wanted: Sequence[str] = ()) -> Tensors:
        signature = self.signature(name)
        fetches = {key: signature.outputs[key].name for key in wanted or signature.outputs}
        try:
            feeds = {signature.inputs[key].name: array for key, array in inputs.items()}
            return dict(self._session.run(fetches, feeds, self._options))
        except tf.errors.OpError as error:
            mistaken = isinstance(error, tf.errors.InvalidArgumentError)
            message = (error.__context__ or error).message
            code = Code.INVALID_ARGUMENT if mistaken else Code.INTERNAL
            raise ServingError(code, message.splitlines()[0][:1000]) from None

    def warm_up(self) -> None:
        """Runs the recorded requests, and raises what they raise."""
        if not (self.folder / WARMUP_FILE).exists():
            return
        for record in tf.compat.v1.io.tf_record_iterator(str(self.folder / WARMUP_FILE)):
            request = prediction_log_pb2.PredictionLog.FromString(record).predict_log.request
            inputs = {k: from_proto(k, v, _MAX_WARMUP_BYTES) for k, v in request.inputs.items()}
            self.run(request.model_spec.signature_name or DEFAULT_SIGNATURE, inputs)


def dtype_of(info: TensorInfo) -> np.dtype:
    return np.dtype(tf.as_dtype(info.dtype).as_numpy_dtype)

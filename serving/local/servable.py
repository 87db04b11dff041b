"""One loaded version. It goes through the graph-mode loader, as it does in TF Serving."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions, ConfigProto
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef, TensorInfo
from tensorflow_serving.apis import prediction_log_pb2

from glt_tf.data.runner import ABOUT_SIGNATURE, DEFAULT_SIGNATURE, Tensors
from glt_tf.exporting.versions import WARMUP_FILE
from serving.errors import Code, ServingError, invalid
from serving.proto_tensors import from_proto

_MAX_WARMUP_BYTES = 1 << 30
_FEW_BYTES = 1 << 27  # of weights, which a second session may then hold again


class Signature(NamedTuple):
    """What each request needs of a `SignatureDef`, which is slow to read."""

    inputs: dict[str, np.dtype]
    shapes: dict[str, list[int] | None]  # of the inputs, with -1 for any size, or None
    outputs: dict[str, int]  # the numbers in a row of each, as far as its shape is known
    feeds: dict[str, str]  # each input's tensor in the graph
    fetches: dict[str, str]  # each output's

    @classmethod
    def of(cls, given: SignatureDef) -> "Signature":
        return cls(
            {key: np.dtype(tf.as_dtype(x.dtype).as_numpy_dtype) for key, x in given.inputs.items()},
            {key: _shape(x) for key, x in given.inputs.items()},
            {key: abs(math.prod(_shape(x) or ())) for key, x in given.outputs.items()},
            {key: x.name for key, x in given.inputs.items()},
            {key: x.name for key, x in given.outputs.items()},
        )


class Servable:
    """A SavedModel in sessions of its own, which close when the last request lets go of it.

    Args:
        folder: The version's folder.
        threads: The sizes of TensorFlow's intra-op and inter-op pools; 0 chooses for the model.
    """

    def __init__(self, folder: Path, threads: tuple[int, int] = (0, 0)) -> None:
        self.folder = folder
        session, self.signatures = _load(folder, threads)
        self._public = {
            key: Signature.of(x) for key, x in self.signatures.items() if not key.startswith("__")
        }
        self.dtypes = {key: signature.inputs for key, signature in self._public.items()}
        self._sessions = dict.fromkeys(self._public, session)
        if not threads[1] and self._suits_one_thread():
            quick, _ = _load(folder, (threads[0] or 1, 0), "SINGLE_THREADED_EXECUTOR")
            for name, inputs in self.dtypes.items():
                if "image_bytes" not in inputs:  # With oneDNN, it fails on the detector's graph.
                    self._sessions[name] = quick
        # Each caller's own thread runs its ops, so that a light request never queues behind them.
        self._options = tf.compat.v1.RunOptions(inter_op_thread_pool=0 if threads[1] else -1)
        self._callables: dict[tuple[str, ...], Callable[..., list[np.ndarray]]] = {}

    def signature(self, name: str) -> Signature:
        if name not in self._public:
            raise ServingError(
                Code.FAILED_PRECONDITION, f'Serving signature key "{name}" not found.'
            )
        return self._public[name]

    def check(self, name: str, inputs: Tensors, wanted: Sequence[str]) -> int:
        """Refuses a request that does not fit the signature. Returns its number of rows."""
        signature = self.signature(name)
        if inputs.keys() != signature.inputs.keys():
            raise invalid(f"the inputs are {sorted(inputs)}, not {sorted(signature.inputs)}")
        if len(set(wanted).intersection(signature.outputs)) != len(wanted):
            raise invalid(f"output_filter must name some of {sorted(signature.outputs)}, once each")
        for key, array in inputs.items():
            dtype, shape = signature.inputs[key], signature.shapes[key]
            if array.dtype != dtype:
                given, expected = (tf.as_dtype(x).name for x in (array.dtype, dtype))
                raise invalid(f'"{key}" must be {expected}, not {given}')
            if shape is not None and not _fits(array.shape, shape):
                raise invalid(f'"{key}" has shape {list(array.shape)}, but must fit {shape}')
        sizes = {array.shape[:1] for array in inputs.values()}
        if len(sizes) != 1 or () in sizes:
            raise invalid("all inputs must have the same number of rows")
        return int(sizes.pop()[0])

    def numbers_per_row(self, name: str, wanted: Sequence[str]) -> int:
        """How large a row's outputs are, as far as their shapes are known."""
        outputs = self.signature(name).outputs
        return sum(outputs[key] for key in wanted or outputs)

    def run(self, name: str, inputs: Tensors, wanted: Sequence[str] = ()) -> Tensors:
        signature = self.signature(name)
        fetches = {key: signature.fetches[key] for key in wanted or signature.fetches}
        tensors = {
            signature.feeds[key]: np.asarray(inputs[key], dtype)
            for key, dtype in signature.inputs.items()
        }
        computed = sorted(set(fetches.values()).difference(tensors))  # An output may be an input.
        try:
            found = self._callable(name, computed)(*tensors.values()) if computed else []
        except tf.errors.OpError as error:
            mistaken = isinstance(error, tf.errors.InvalidArgumentError)
            message = (error.__context__ or error).message
            code = Code.INVALID_ARGUMENT if mistaken else Code.INTERNAL
            raise ServingError(code, message.splitlines()[0][:1000]) from None
        tensors.update(zip(computed, found, strict=True))
        return {key: tensors[tensor] for key, tensor in fetches.items()}

    def warm_up(self) -> None:
        """Runs the recorded requests, and raises what they raise."""
        if not (self.folder / WARMUP_FILE).exists():
            return
        for record in tf.compat.v1.io.tf_record_iterator(str(self.folder / WARMUP_FILE)):
            request = prediction_log_pb2.PredictionLog.FromString(record).predict_log.request
            inputs = {k: from_proto(k, v, _MAX_WARMUP_BYTES) for k, v in request.inputs.items()}
            self.run(request.model_spec.signature_name or DEFAULT_SIGNATURE, inputs)

    def _suits_one_thread(self) -> bool:
        """Small ops cost more to share out than to run.

        The executor for one thread allows only one device, and none of TensorFlow 1's control flow.
        """
        weights = sum(path.stat().st_size for path in self.folder.glob("variables/*"))
        is_own = ABOUT_SIGNATURE in self.signatures
        return is_own and weights <= _FEW_BYTES and not tf.config.list_logical_devices("GPU")

    def _callable(self, name: str, fetches: Sequence[str]) -> Callable[..., list[np.ndarray]]:
        """`Session.run`, and `make_callable` with feeds, spend 0.1 ms on each call's arguments."""
        if (key := (name, *fetches)) not in self._callables:
            feeds = self._public[name].feeds.values()
            options = CallableOptions(feed=feeds, fetch=fetches, run_options=self._options)
            self._callables[key] = self._sessions[name]._make_callable_from_options(options)
        return self._callables[key]


def _load(
    folder: Path, threads: tuple[int, int], executor: str = ""
) -> tuple[tf.compat.v1.Session, dict[str, SignatureDef]]:
    config = ConfigProto(experimental={"executor_type": executor})
    config.intra_op_parallelism_threads, config.inter_op_parallelism_threads = threads
    session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
    with session.graph.as_default():
        loaded = tf.compat.v1.saved_model.load(session, ["serve"], str(folder))
    return session, dict(loaded.signature_def)


def _shape(info: TensorInfo) -> list[int] | None:
    return None if info.tensor_shape.unknown_rank else [dim.size for dim in info.tensor_shape.dim]


def _fits(sizes: Sequence[int], shape: Sequence[int]) -> bool:
    pairs = zip(sizes, shape, strict=False)
    return len(sizes) == len(shape) and all(wanted in (-1, size) for size, wanted in pairs)

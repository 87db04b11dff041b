"""Sums and broadcasts across the devices and machines of a run, through `tf.distribute`."""

import contextlib
import io
import math
from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from glt_tf.core import runtime
from glt_tf.core.errors import FailedError
from glt_tf.training.cluster import Cluster


class Team:
    """Every worker must make the same calls in the same order.

    Across machines, make it before TensorFlow has looked for its devices.
    """

    def __init__(self, cluster: Cluster) -> None:
        self.is_chief = cluster.is_chief
        self._workers = cluster.workers
        self._strategy: tf.distribute.Strategy | None = None
        with runtime.hide_native_logs():
            if cluster.strategy == "multi_worker":
                self._strategy = _across_machines()
            elif cluster.strategy != "none":
                gpus = tf.config.list_logical_devices("GPU")
                if cluster.strategy == "mirrored" or len(gpus) > 1:
                    devices = gpus or tf.config.list_logical_devices("CPU")
                    self._strategy = tf.distribute.MirroredStrategy(devices)
        runtime.start_tensorflow()
        self.devices: Sequence[str | None] = [None]
        self.size = 1  # replicas, on all machines
        if self._strategy:
            self.devices = self._strategy.extended.worker_devices
            self.size = self._strategy.num_replicas_in_sync
        self.first_replica = cluster.worker * len(self.devices)
        self._reduce = tf.function(self._summed, autograph=False, reduce_retracing=True)

    def shards(self, rows: int) -> list[slice]:
        """This worker's part of a batch, for each of its devices."""
        edges = [rows * replica // self.size for replica in range(self.size + 1)]
        own = edges[self.first_replica : self.first_replica + len(self.devices) + 1]
        return list(map(slice, own[:-1], own[1:]))

    def sum(self, values: Sequence[np.ndarray | tf.Tensor]) -> np.ndarray:
        """The sum of one value from each device of every worker."""
        if self._strategy is None:
            return values[0]
        with _peers_alive():
            return self._reduce(list(map(tf.convert_to_tensor, values))).numpy()

    def any(self, wish: bool) -> bool:
        """Whether any worker has this wish."""
        return bool(self.sum([np.float32(wish)] * len(self.devices))) if self._workers > 1 else wish

    def from_chief(self, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The chief's arrays, on every worker."""
        if self._workers == 1:
            return arrays
        packed = io.BytesIO()
        np.savez(packed, **arrays)  # type: ignore[arg-type]
        words = np.frombuffer(packed.getvalue() + bytes(-packed.tell() % 8), np.int64)
        size = self._chiefs(np.array([packed.tell()], np.int64))[0]
        words = self._chiefs(np.resize(words, math.ceil(size / 8)))
        with np.load(io.BytesIO(words.tobytes()[:size]), allow_pickle=False) as stored:
            return dict(stored)

    def _chiefs(self, array: np.ndarray) -> np.ndarray:
        values = [np.zeros_like(array) for _ in self.devices]
        if self.is_chief:
            values[0] = array
        return self.sum(values)

    def _summed(self, values: list[tf.Tensor]) -> tf.Tensor:
        assert self._strategy is not None
        remaining = iter(values)
        spread = self._strategy.experimental_distribute_values_from_function(
            lambda _: next(remaining)
        )
        return self._strategy.reduce("SUM", self._strategy.run(tf.identity, (spread,)), axis=None)


def _across_machines() -> tf.distribute.Strategy:
    with _peers_alive():
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except RuntimeError as error:
            raise FailedError(f"training across machines needs a new process: {error}") from None


@contextlib.contextmanager
def _peers_alive() -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:
        cause = type(error).__name__.removesuffix("Error")
        raise FailedError(
            f"lost touch with another worker ({cause}). "
            "Run the same command on every machine again to resume from the checkpoint"
        ) from None

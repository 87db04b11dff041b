"""A client's connection to an export that this process has loaded."""

from glt_tf.core import interruption
from glt_tf.data.runner import Tensors
from serving.local import work
from serving.local.scheduler import PIECE
from serving.local.servable import Servable
from serving.proto_tensors import input_shapes
from serving.transports.base import Signatures


class InProcess:
    """See `transports.base.Transport`."""

    def __init__(self, servable: Servable) -> None:
        self._servable = servable

    def predict(self, signature: str, inputs: Tensors, timeout: float) -> Tensors:
        rows = self._servable.check(signature, inputs, ())
        own, _ = work.of_rows(signature, inputs, rows, self._servable.signature(signature).outputs)
        parts = []
        for piece in work.cut(own, PIECE, rows):
            interruption.check()
            parts.append(self._servable.run(signature, {k: x[piece] for k, x in inputs.items()}))
        return work.joined(parts)

    def signatures(self, timeout: float) -> Signatures:
        return input_shapes(self._servable.signatures)

    def close(self) -> None:
        pass

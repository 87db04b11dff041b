"""A client's connection to an export that this process has loaded."""

import numpy as np

from glt_tf.core import interruption
from glt_tf.data.runner import Tensors
from serving.local import work
from serving.local.scheduler import PIECE
from serving.local.servable import Servable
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
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def signatures(self, timeout: float) -> Signatures:
        return {
            key: {name: [d.size for d in info.tensor_shape.dim] for name, info in s.inputs.items()}
            for key, s in self._servable.signatures.items()
        }

    def close(self) -> None:
        pass

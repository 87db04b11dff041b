"""`:ask` through an export's signatures alone, by the client's own dialogue. It has no tree."""

from typing import Any

import numpy as np

from glt_tf.core import interruption
from glt_tf.core.errors import InputError
from serving.json_tensors import Tensors
from serving.local import work
from serving.local.asking import TAKES, Asked, card
from serving.local.scheduler import PIECE
from serving.local.servable import Servable
from serving.remote import Client
from serving.transports.base import Signatures


class GraphAsker:
    def __init__(self, servable: Servable) -> None:
        self._client = Client("the model", "", retries=0, transport=_InProcess(servable))
        self.takes = TAKES.get(self._client.object_kind, ["nothing"])

    def ask(self, asked: Asked) -> dict[str, Any]:
        about: Any = asked.scene if asked.story is None else asked.story
        if (asked.story is not None) != (self._client.object_kind == "story"):
            raise InputError(
                f'the model {"needs a" if asked.story is None else "takes no"} "story"'
            )
        if asked.image is not None:
            about = self._client.detect(asked.image, "image")
        replies: Any = asked.feedback[-1] if asked.story and asked.feedback else asked.feedback
        answer = self._client.answer(
            asked.question, about, replies or None, ask_back=asked.ask_back
        )
        return answer.to_dict() | ({"html": card(asked.question, answer)} if asked.html else {})


class _InProcess:
    """See `transports.base.Transport`."""

    def __init__(self, servable: Servable) -> None:
        self._servable = servable

    def predict(self, signature: str, inputs: Tensors, timeout: float) -> Tensors:
        rows = self._servable.check(signature, inputs, ())
        parts = []
        for piece in work.cut(work.of_rows(signature, inputs, rows)[0], PIECE, rows):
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

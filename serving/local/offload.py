"""Large JSON is read and written in another process. Here it would stall every other request."""

import asyncio
import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from glt_tf.data.runner import Tensors
from serving.errors import Code, ServingError
from serving.local import rest_codec

_FEW_VALUES, _FEW_BYTES = 100_000, 4 << 20
Result = TypeVar("Result")


class Codec:
    """`rest_codec`, with one process at a time. Make it inside the event loop."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def decode(self, content: bytes, dtypes: rest_codec.Dtypes) -> tuple[str, Tensors, bool]:
        if len(content) <= _FEW_BYTES and content.count(b",") <= _FEW_VALUES:
            return rest_codec.decode(content, dtypes)
        return await self._elsewhere(rest_codec.decode, content, dtypes)

    async def encode(self, outputs: Tensors, by_row: bool) -> bytes:
        if sum(array.size for array in outputs.values()) <= _FEW_VALUES:
            return rest_codec.encode(outputs, by_row)
        return await self._elsewhere(rest_codec.encode, outputs, by_row)

    async def _elsewhere(self, function: Callable[..., Result], *arguments: object) -> Result:
        pipe, path = subprocess.PIPE, {"PYTHONPATH": os.pathsep.join(sys.path)}
        async with self._turn:
            process = subprocess.Popen(
                [sys.executable, "-m", rest_codec.__name__],
                stdin=pipe,
                stdout=pipe,
                env=os.environ | path,
                start_new_session=True,  # Ctrl-C lets the requests under way finish.
            )
            try:
                result = await asyncio.to_thread(_exchange, process, (function, arguments))
            finally:
                process.kill()
        if isinstance(result, ServingError):
            raise result
        return result


def _exchange(process: subprocess.Popen[bytes], call: object) -> Any:
    """Pickles go straight through the pipes, where other threads have their turn at each step."""
    assert process.stdin and process.stdout
    with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError), process:
        pickle.dump(call, process.stdin, pickle.HIGHEST_PROTOCOL)
        process.stdin.close()
        return pickle.load(process.stdout)
    message = f"the process for large JSON ended with {process.wait()}"
    raise ServingError(Code.INTERNAL, message)

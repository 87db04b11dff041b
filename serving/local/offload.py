"""Large JSON is read and written in another process. Here it would stall every other request."""

import asyncio
import contextlib
import os
import pickle
import sys
from typing import Any

from glt_tf.data.runner import Tensors
from serving.errors import Code, ServingError
from serving.local import rest_codec

_FEW_VALUES, _FEW_BYTES = 100_000, 4 << 20
_CHUNK = 1 << 20


class Codec:
    """`rest_codec`, with one process at a time. Make it inside the event loop."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def decode(self, content: bytes, dtypes: rest_codec.Dtypes) -> tuple[str, Tensors, bool]:
        if len(content) <= _FEW_BYTES and content.count(b",") <= _FEW_VALUES:
            return rest_codec.decode(content, dtypes)
        found: tuple[str, Tensors, bool] = await self._elsewhere("decode", content, dtypes)
        return found

    async def encode(self, outputs: Tensors, by_row: bool) -> bytes:
        if sum(array.size for array in outputs.values()) <= _FEW_VALUES:
            return rest_codec.encode(outputs, by_row)
        content: bytes = await self._elsewhere("encode", outputs, by_row)
        return content

    async def _elsewhere(self, name: str, *arguments: Any) -> Any:
        pipe, path = asyncio.subprocess.PIPE, {"PYTHONPATH": os.pathsep.join(sys.path)}
        async with self._turn:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", rest_codec.__name__),
                stdin=pipe,
                stdout=pipe,
                env=os.environ | path,
                limit=_CHUNK,
                start_new_session=True,  # Ctrl-C lets the requests under way finish.
            )
            try:
                output, _ = await process.communicate(pickle.dumps((name, arguments)))
            finally:
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
        if process.returncode:
            raise ServingError(
                Code.INTERNAL, f"the process for large JSON ended with {process.returncode}"
            )
        result = pickle.loads(output)
        if isinstance(result, ServingError):
            raise result
        return result

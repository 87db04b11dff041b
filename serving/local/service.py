"""The server's calls, apart from how they arrive: TF Serving's three, and `ask`."""

import asyncio
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from tensorflow_serving.apis import get_model_metadata_pb2, get_model_status_pb2
from tensorflow_serving.apis.model_pb2 import ModelSpec

from glt_tf.core.errors import InputError
from glt_tf.data.runner import Tensors
from glt_tf.exporting.settings import MAX_OUTPUT_NUMBERS
from serving.errors import Code, ServingError, invalid
from serving.local.asked import Asked
from serving.local.asking import Asker
from serving.local.batcher import Batcher, Job
from serving.local.metrics import Metrics
from serving.local.opening import open_file
from serving.local.versions import Served, Versions

METADATA_FIELD = "signature_def"
_BUNDLED_VERSION = 1
_READING_WORK = 1e-3  # milliseconds for each byte of a file, which may be packed


class Service:
    """Exported models under their names, or bundled ones, which have `ask` alone."""

    def __init__(
        self, exports: Mapping[str, Versions], bundled: Mapping[str, Asker], batcher: Batcher
    ) -> None:
        self.exports, self.bundled = exports, bundled
        self.metrics = Metrics(lambda: batcher.rows)
        self._batcher = batcher

    @property
    def is_ready(self) -> bool:
        return all(versions.served for versions in self.exports.values())

    def describe(self) -> list[dict[str, Any]]:
        """Each model that can be asked, with the fields that its questions may be about."""
        askers = {name: x.served.asker for name, x in self.exports.items() if x.served}
        return [{"name": name, "takes": x.takes} for name, x in {**self.bundled, **askers}.items()]

    def find(self, spec: ModelSpec) -> Served:
        if not spec.name:
            raise invalid("Missing model name in request.")
        if spec.name in self.bundled:
            message = f"{spec.name} has only :ask here; for the other calls, serve an export of it"
            raise ServingError(Code.FAILED_PRECONDITION, message)
        versions = self.exports.get(spec.name)
        if versions and spec.HasField("version_label"):
            raise invalid(f"Unrecognized servable version label: {spec.version_label}")
        served, asked = versions and versions.served, _version(spec)
        if not served or asked not in (None, served.version):
            which = f"Latest({spec.name})" if asked is None else f"Specific({spec.name}, {asked})"
            raise ServingError(Code.NOT_FOUND, f"Servable not found for request: {which}")
        return served

    async def predict(
        self, name: str, served: Served, signature: str, inputs: Tensors, wanted: Sequence[str] = ()
    ) -> Tensors:
        """`name` is the model's, for the metrics."""
        with self.metrics.counting(name, "predict"):
            rows = served.servable.check(signature, inputs, wanted)
            most = MAX_OUTPUT_NUMBERS // served.servable.numbers_per_row(signature, wanted)
            if rows > most:
                message = f"the outputs for {rows:,} rows are too large; send at most {most:,}"
                raise ServingError(Code.RESOURCE_EXHAUSTED, message)
            job = Job(served.servable, signature, tuple(wanted), inputs, rows)
            outputs = await self._batcher.run(job)
            self.metrics.rows.labels(name).inc(rows)
            return outputs

    async def ask(self, spec: ModelSpec, body: object) -> dict[str, Any]:
        asker = self.bundled.get(spec.name) or self.find(spec).asker
        is_other_version = spec.version_label or _version(spec) not in (None, _BUNDLED_VERSION)
        if spec.name in self.bundled and is_other_version:
            raise ServingError(Code.NOT_FOUND, f"{spec.name} has only version {_BUNDLED_VERSION}")
        with self.metrics.counting(spec.name, "ask"):
            try:
                given = body if isinstance(body, dict) else {}
                is_encoded = "image" in given or isinstance(given.get("scene"), str)
                asked = await asyncio.to_thread(Asked.of, body) if is_encoded else Asked.of(body)
                once, most = asked.work
                self._batcher.require_within_limit(once, "ask a shorter question, or about less")
                answer = await self._batcher.call(functools.partial(asker.ask, asked), most)
            except InputError as error:
                raise invalid(str(error)) from None
            self.metrics.rows.labels(spec.name).inc()
            return answer

    async def read(self, name: str, content: bytes, place: int) -> dict[str, object]:
        opening = functools.partial(open_file, name, content, place)
        try:
            return await self._batcher.call(opening, 1 + _READING_WORK * len(content))
        except InputError as error:
            raise invalid(str(error)) from None

    def metadata(self, spec: ModelSpec) -> get_model_metadata_pb2.GetModelMetadataResponse:
        served = self.find(spec)
        response = get_model_metadata_pb2.GetModelMetadataResponse(
            model_spec={"name": spec.name, "version": {"value": served.version}}
        )
        response.metadata[METADATA_FIELD].Pack(
            get_model_metadata_pb2.SignatureDefMap(signature_def=served.servable.signatures)
        )
        return response

    def status(self, spec: ModelSpec) -> get_model_status_pb2.GetModelStatusResponse:
        states = {_BUNDLED_VERSION: ("AVAILABLE", "")} if spec.name in self.bundled else {}
        if versions := self.exports.get(spec.name):
            served = versions.served
            states = {version: ("END", reason) for version, reason in versions.ended.items()}
            if served:
                states[served.version] = "AVAILABLE", ""
        response = get_model_status_pb2.GetModelStatusResponse()
        for version, (state, reason) in sorted(states.items(), reverse=True):
            if _version(spec) in (None, version):
                status = {"error_code": "UNKNOWN" if reason else "OK", "error_message": reason}
                response.model_version_status.add(version=version, state=state, status=status)
        if not response.model_version_status:
            self.find(spec)  # raises
        return response


def _version(spec: ModelSpec) -> int | None:
    return spec.version.value if spec.HasField("version") else None

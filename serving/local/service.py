"""TF Serving's three calls, apart from how they arrive."""

from collections.abc import Sequence

from tensorflow_serving.apis import get_model_metadata_pb2, get_model_status_pb2
from tensorflow_serving.apis.model_pb2 import ModelSpec

from serving.errors import Code, ServingError, invalid
from serving.json_tensors import Tensors
from serving.local.batcher import Batcher, Job
from serving.local.versions import Served, Versions

MAX_OUTPUT_NUMBERS = 1 << 24  # in one response
METADATA_FIELD = "signature_def"


class Service:
    """One model, under one name."""

    def __init__(self, name: str, versions: Versions, batcher: Batcher) -> None:
        self.name = name
        self._versions, self._batcher = versions, batcher

    def find(self, spec: ModelSpec) -> Served:
        if not spec.name:
            raise invalid("Missing model name in request.")
        if spec.name == self.name and spec.HasField("version_label"):
            raise invalid(f"Unrecognized servable version label: {spec.version_label}")
        served, asked = self._versions.served, _version(spec)
        if spec.name != self.name or served is None or asked not in (None, served.version):
            which = f"Latest({spec.name})" if asked is None else f"Specific({spec.name}, {asked})"
            raise ServingError(Code.NOT_FOUND, f"Servable not found for request: {which}")
        return served

    async def predict(
        self, served: Served, signature: str, inputs: Tensors, wanted: Sequence[str] = ()
    ) -> Tensors:
        rows = served.servable.check(signature, inputs, wanted)
        most = MAX_OUTPUT_NUMBERS // served.servable.numbers_per_row(signature, wanted)
        if rows > most:
            message = f"the outputs for {rows:,} rows are too large; send at most {most:,}"
            raise ServingError(Code.RESOURCE_EXHAUSTED, message)
        return await self._batcher.run(Job(served.servable, signature, tuple(wanted), inputs, rows))

    def metadata(self, spec: ModelSpec) -> get_model_metadata_pb2.GetModelMetadataResponse:
        served = self.find(spec)
        response = get_model_metadata_pb2.GetModelMetadataResponse(
            model_spec={"name": self.name, "version": {"value": served.version}}
        )
        response.metadata[METADATA_FIELD].Pack(
            get_model_metadata_pb2.SignatureDefMap(signature_def=served.servable.signatures)
        )
        return response

    def status(self, spec: ModelSpec) -> get_model_status_pb2.GetModelStatusResponse:
        served = self._versions.served
        states = {version: ("END", reason) for version, reason in self._versions.ended.items()}
        states |= {served.version: ("AVAILABLE", "")} if served else {}
        response = get_model_status_pb2.GetModelStatusResponse()
        for version, (state, reason) in sorted(states.items(), reverse=True):
            if spec.name == self.name and _version(spec) in (None, version):
                status = {"error_code": "UNKNOWN" if reason else "OK", "error_message": reason}
                response.model_version_status.add(version=version, state=state, status=status)
        if not response.model_version_status:
            self.find(spec)  # raises
        return response


def _version(spec: ModelSpec) -> int | None:
    return spec.version.value if spec.HasField("version") else None

"""How the server is set up, and TF Serving's two configuration files that it reads."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf import descriptor_pool, message_factory, text_format, wrappers_pb2
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from glt_tf.core.errors import InputError
from glt_tf.core.reading import MEGABYTE, open_text
from glt_tf.core.runtime import available_cores
from glt_tf.data.detector import BUNDLED_DETECTOR

# The kinds of field in those files.
_BOOL, _STRING = Field(type=Field.TYPE_BOOL), Field(type=Field.TYPE_STRING)
_INTEGERS = Field(type=Field.TYPE_INT64, label=Field.LABEL_REPEATED)
_WRAPPED_INTEGER = Field(type=Field.TYPE_MESSAGE, type_name=".google.protobuf.Int64Value")
_WRAPPED_BOOL = Field(type=Field.TYPE_MESSAGE, type_name=".google.protobuf.BoolValue")


@dataclasses.dataclass(frozen=True)
class Batching:
    """The fields of TF Serving's BatchingParameters that apply here.

    Attributes:
        max_batch_size: Requests are joined up to this many rows. A larger one runs in pieces.
        batch_timeout_micros: How long a request waits for others when a thread is free.
        max_enqueued_batches: The queue holds this many times `max_batch_size` rows.
        num_batch_threads: How many batches run at once.
    """

    max_batch_size: int = 512
    batch_timeout_micros: int = 0
    max_enqueued_batches: int = 64
    num_batch_threads: int = dataclasses.field(default_factory=available_cores)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            least = 0 if name == "batch_timeout_micros" else 1
            if value < least:
                raise InputError(f"{name} is {value}, but must be at least {least}")

    @property
    def capacity(self) -> int:
        return self.max_batch_size * self.max_enqueued_batches

    @classmethod
    def read(cls, path: Path) -> "Batching":
        known = {field.name: _WRAPPED_INTEGER for field in dataclasses.fields(cls)}
        unused = {
            "pad_variable_length_inputs": _BOOL,
            "allowed_batch_sizes": _INTEGERS,
            "max_execution_batch_size": _WRAPPED_INTEGER,
            "enable_large_batch_splitting": _WRAPPED_BOOL,
        }
        given = _parse(path, known | unused)
        if "max_execution_batch_size" in given:  # Here every large request is split.
            given["max_batch_size"] = given["max_execution_batch_size"]
        try:
            return cls(**{name: given[name].value for name in known if name in given})
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


@dataclasses.dataclass(frozen=True)
class Ssl:
    """TF Serving's SSLConfig. The strings hold PEM text, not file names."""

    server_key: str = dataclasses.field(default="", repr=False)
    server_cert: str = ""
    custom_ca: str = ""
    client_verify: bool = False

    @classmethod
    def read(cls, path: Path) -> "Ssl":
        texts = dict.fromkeys(("server_key", "server_cert", "custom_ca"), _STRING)
        ssl = cls(**_parse(path, texts | {"client_verify": _BOOL}))
        if not (ssl.server_key and ssl.server_cert) or (ssl.client_verify and not ssl.custom_ca):
            raise InputError(
                f"{path}: needs server_key, server_cert, and custom_ca to verify clients"
            )
        return ssl


class Model(NamedTuple):
    name: str
    base_path: Path
    version: int | None = None  # by default the latest


def read_models(path: Path) -> tuple[Model, ...]:
    """From TF Serving's ModelServerConfig. It imports TensorFlow."""
    from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

    with open_text(path, limit=MEGABYTE) as text:
        try:
            listed = text_format.Parse(text.read(), ModelServerConfig()).model_config_list.config
        except text_format.ParseError as error:
            raise InputError(f"{path}: not a ModelServerConfig: {error}") from None
    names = [config.name for config in listed]
    if not (listed and all(x.name and x.base_path for x in listed)) or len(set(names)) < len(names):
        raise InputError(
            f"{path}: needs a model_config_list, with a base_path and its own name for each"
        )
    models = []
    for config in listed:
        policy = config.model_version_policy
        several = policy.HasField("all") or policy.latest.num_versions > 1
        if several or len(policy.specific.versions) > 1 or config.version_labels:
            raise InputError(
                f"{path}: {config.name}: this server has one version at a time, and no labels"
            )
        base = path.parent / Path(config.base_path).expanduser()
        models.append(Model(config.name, base, next(iter(policy.specific.versions), None)))
    return tuple(models)


def _number(default: float, least: int = 0, most: int = 2**31 - 1) -> Any:
    """A field, with the bounds of its flag."""
    return dataclasses.field(default=default, metadata={"bounds": (least, most)})


@dataclasses.dataclass(frozen=True)
class ServerSettings:
    """Where the server listens, and what it serves.

    Attributes:
        model_base_path: The folder that holds the versions. Without any, the bundled models.
        model_name: The name that clients ask for.
        host: The address to listen on. 0.0.0.0 lets other machines in.
        port: The gRPC port; 0 for any free one.
        rest_api_port: The REST port; 0 for no REST.
        rest_api_timeout_in_ms: The deadline of a REST request.
        file_system_poll_wait_seconds: How often to look for versions; 0 for never.
        enable_batching: Join requests into batches.
        enable_model_warmup: Run a version's recorded requests, and :ask, before serving it.
        max_request_bytes: Larger requests are refused.
        tensorflow_intra_op_parallelism: Threads within an op; 0 for one, or one on each core for
            pictures and large models.
        tensorflow_inter_op_parallelism: Threads across ops; 0 runs them on the request's thread.
        batching: How requests are joined.
        ssl: Turns TLS on.
        max_request_work: Requests estimated at more milliseconds of one core are refused.
        allowed_origins: Pages that may call the server, as in https://a.example,https://b.example.
        models: Several models, in place of `model_base_path`.
        detector: What finds the objects in pictures for the bundled models: a folder of your own.
    """

    model_base_path: Path | None
    model_name: str = "default"
    host: str = "127.0.0.1"
    port: int = _number(8500, most=65535)
    rest_api_port: int = _number(8501, most=65535)
    rest_api_timeout_in_ms: int = _number(30_000, least=1)
    file_system_poll_wait_seconds: float = _number(1.0)
    enable_batching: bool = True
    enable_model_warmup: bool = True
    max_request_bytes: int = _number(64 << 20, least=1)
    tensorflow_intra_op_parallelism: int = _number(0, most=4096)
    tensorflow_inter_op_parallelism: int = _number(0, most=4096)
    batching: Batching = dataclasses.field(default_factory=Batching)
    ssl: Ssl | None = None
    max_request_work: int = _number(30_000, least=1)
    allowed_origins: str = ""
    models: tuple[Model, ...] = ()
    detector: str = BUNDLED_DETECTOR

    @property
    def all_models(self) -> tuple[Model, ...]:
        if self.models or not self.model_base_path:
            return self.models
        return (Model(self.model_name, self.model_base_path),)

    @property
    def url_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host


def _parse(path: Path, fields: dict[str, Field]) -> dict[str, Any]:
    """Reads a text proto. tensorflow-serving-api has neither message, so it is described here."""
    file = FileDescriptorProto(name="config.proto", dependency=[wrappers_pb2.DESCRIPTOR.name])
    config = file.message_type.add(name="Config")
    for number, (name, kind) in enumerate(fields.items(), 1):
        config.field.add(name=name, number=number).MergeFrom(kind)
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(wrappers_pb2.DESCRIPTOR.serialized_pb)
    pool.Add(file)
    message = message_factory.GetMessageClass(pool.FindMessageTypeByName("Config"))()
    with open_text(path, limit=MEGABYTE) as text:
        try:
            text_format.Parse(text.read(), message)
        except text_format.ParseError as error:
            # The parser's own message quotes the line, which may hold a private key.
            raise InputError(
                f"{path}, line {error.GetLine()}: not valid; the fields are {', '.join(fields)}"
            ) from None
    return {field.name: value for field, value in message.ListFields()}

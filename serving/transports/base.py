"""What a client needs of a connection."""

import dataclasses
from pathlib import Path
from typing import Protocol

from glt_tf.core.errors import InputError
from glt_tf.core.reading import require_file
from glt_tf.data.runner import Tensors

# For each signature, each input's shape. An unknown size is -1.
Signatures = dict[str, dict[str, list[int]]]


@dataclasses.dataclass(frozen=True)
class Tls:
    """PEM files. Without `ca_file`, the usual public authorities are trusted.

    Attributes:
        ca_file: The authority that signed the server's certificate.
        cert_file: The client's own certificate, for a server that asks for one.
        key_file: Its private key.
    """

    ca_file: str | Path | None = None
    cert_file: str | Path | None = None
    key_file: str | Path | None = None

    def __post_init__(self) -> None:
        if bool(self.cert_file) != bool(self.key_file):
            raise InputError("a client certificate and its key go together")
        for path in filter(None, self.paths):
            require_file(path)

    @property
    def paths(self) -> list[Path | None]:
        files = (self.ca_file, self.cert_file, self.key_file)
        return [Path(file).expanduser() if file else None for file in files]


class Transport(Protocol):
    """Thread-safe. A failed call raises `ServingError`."""

    def predict(self, signature: str, inputs: Tensors, timeout: float) -> Tensors: ...

    def signatures(self, timeout: float) -> Signatures: ...

    def close(self) -> None: ...

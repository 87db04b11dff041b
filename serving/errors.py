"""The status codes that TF Serving answers with."""

import enum

from glt_tf.core.errors import FailedError, InputError


class Code(enum.Enum):
    """Named as in gRPC. `http` is the same fault's REST status."""

    INVALID_ARGUMENT = "invalid", 400
    FAILED_PRECONDITION = "precondition", 400
    UNAUTHENTICATED = "unauthenticated", 401
    PERMISSION_DENIED = "denied", 403
    NOT_FOUND = "not found", 404
    RESOURCE_EXHAUSTED = "too large", 413
    INTERNAL = "internal", 500
    UNIMPLEMENTED = "unimplemented", 501
    UNAVAILABLE = "unavailable", 503
    DEADLINE_EXCEEDED = "too late", 504

    @property
    def http(self) -> int:
        return self.value[1]


class ServingError(FailedError):
    """A request failed as a whole."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple:
        return ServingError, (self.code, str(self))


class RowTooLargeError(ServingError, InputError):
    """The server refuses one row for its size. The other rows can still be answered."""


def invalid(message: str) -> ServingError:
    return ServingError(Code.INVALID_ARGUMENT, message)

"""The errors that commands report in one line, without a traceback."""

import contextlib
from collections.abc import Iterator


class InputError(ValueError):
    """A user's mistake. The message names the file, the place and the cause."""


class FailedError(Exception):
    """Work that could not be finished, through no mistake in its input. The exit status is 1."""


class DivergedError(FailedError, ArithmeticError):
    """Training reached a loss that is not a finite number."""


class UnregisteredError(InputError):
    """A name that a plugin has to register first."""


@contextlib.contextmanager
def errors_at(place: object) -> Iterator[None]:
    """Puts a file's name, or a place in it, before the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None

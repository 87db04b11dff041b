"""The errors that commands report in one line, without a traceback."""


class InputError(ValueError):
    """A user's mistake. The message names the file, the place and the cause."""


class DivergedError(ArithmeticError):
    """Training reached a loss that is not a finite number."""

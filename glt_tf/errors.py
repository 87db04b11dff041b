"""The one exception that means "the input is wrong", as opposed to "the program is"."""


class InputError(ValueError):
    """A user's mistake. The message names the file, the place and the cause on one line."""

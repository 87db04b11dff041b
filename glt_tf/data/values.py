"""The values of a scene or a table, as they were given."""

import datetime
import math
import re
from collections.abc import Collection
from decimal import Decimal
from numbers import Integral, Real

import numpy as np

from glt_tf.core.errors import InputError

# None is a value that exists and is not known.
Value = (
    str | bool | int | float | Decimal | datetime.date | datetime.time | datetime.timedelta | None
)

MAX_LENGTH = 500  # characters
_TOO_LARGE = 10**MAX_LENGTH
_MISSING = {"", "-", "--", "\u2013", "\u2014", "?", "n/a", "n.a.", "#n/a", "<na>", "null"}
# These are missing only among flags, as NA is also a region.
UNSURE = frozenset({"na", "none", "tbd", "tbc", "unknown"})


def as_value(given: object, place: str) -> Value:
    """One cell from JSON, NumPy, pandas or a spreadsheet. Every way to leave it out gives None."""
    if isinstance(given, str):
        given = " ".join(given.split())
        if given.lower() in _MISSING or given in ("NaN", "nan", "NaT"):  # Nan and Nat are names.
            return None
    elif given is None or type(given).__name__ in ("NAType", "NaTType"):  # These are pandas'.
        return None
    elif isinstance(given, np.datetime64 | np.timedelta64):
        is_fine = np.datetime_data(given.dtype)[0] == "ns"  # which Python's own types are not
        return as_value(
            (given.astype(f"{given.dtype.char}8[us]") if is_fine else given).item(), place
        )
    elif isinstance(given, bool | np.bool_):
        return bool(given)
    elif isinstance(given, datetime.date | datetime.time | datetime.timedelta):
        return given
    elif isinstance(given, Integral):
        if abs(whole := int(given)) < _TOO_LARGE:
            return whole
        raise InputError(f"{place} is over the limit of {MAX_LENGTH} characters")
    elif isinstance(given, Real):
        number = float(str(given) if isinstance(given, np.floating) else given)  # a float32's 0.1
        return None if math.isnan(number) else number
    elif not isinstance(given, Decimal):
        raise InputError(f"{place} is {type(given).__name__}, not text or a number")
    elif given.is_nan():
        return None
    if len(str(given)) > MAX_LENGTH:
        raise InputError(f"{place} is over the limit of {MAX_LENGTH} characters")
    return given


def as_text(value: Value) -> str:
    """How a value is written in an answer."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = "unknown" if value is None else str(value)
    return text.removesuffix(" 00:00:00")  # A spreadsheet's dates are midnights.


def read_flags(key: str, texts: Collection[str]) -> dict[str, bool]:
    """The texts, in lower case, that say true or false. Y, N, 1 and 0 count only among flags."""
    found = {text.lower() for text in texts}
    meanings = {"yes": True, "true": True, "no": False, "false": False}
    if len(found) > 1 and found <= {*meanings, "y", "n"}:
        meanings |= {"y": True, "n": False}
    elif found <= {"1", "0", "1.0", "0.0"} and re.match(r"(?i:is|has)[A-Z_ ]", key):
        meanings = {text: text.startswith("1") for text in found}
    return {text: meanings[text] for text in found if text in meanings}

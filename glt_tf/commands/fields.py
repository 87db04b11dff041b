"""Makes flags of a dataclass's fields, and the dataclass of those flags."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any

from absl import flags

DEFINE: dict[type, Callable[..., object]] = {
    str: flags.DEFINE_string,
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    tuple: flags.DEFINE_list,
}
_ATTRIBUTE = re.compile(r"^    (\w+): (.+(?:\n {5,}.+)*)", re.MULTILINE)


def define_fields(values: flags.FlagValues, groups: Iterable[type]) -> None:
    """Makes a flag of each dataclass's every field, with its default and any metadata "choices".

    The help is from the `Attributes:` in its docstring.
    """
    for group in groups:
        helps = field_help(group)
        for field in dataclasses.fields(group):
            if field.name in values:  # Several dataclasses share it.
                continue
            define = DEFINE.get(type(field.default), flags.DEFINE_string)
            if "choices" in field.metadata:
                define = functools.partial(flags.DEFINE_enum, enum_values=field.metadata["choices"])
            default = list(field.default) if isinstance(field.default, tuple) else field.default
            define(field.name, default, help=helps.get(field.name, ""), flag_values=values)


def field_help(group: type) -> dict[str, str]:
    listed = (inspect.getdoc(each) or "" for each in reversed(group.__mro__))
    found = (_ATTRIBUTE.findall(text.partition("Attributes:")[2]) for text in listed)
    return {name: " ".join(text.replace("`", "").split()) for each in found for name, text in each}


def names_of(group: type) -> list[str]:
    return [field.name for field in dataclasses.fields(group)]


def value_of(flag: flags.Flag) -> object:
    return tuple(flag.value) if isinstance(flag.value, list) else flag.value


def from_flags(values: flags.FlagValues, group: type) -> Any:
    """The dataclass whose fields `define_fields` made into flags."""
    return group(**{name: value_of(values[name]) for name in names_of(group)})

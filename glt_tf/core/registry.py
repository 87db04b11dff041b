"""Names for the things that users can add to: a model's parts, and tasks."""

import functools
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from typing import Generic, TypeVar

from glt_tf.core.errors import InputError, UnregisteredError

Entry = TypeVar("Entry")

_imported = functools.cache(pkgutil.resolve_name)


class Registry(Generic[Entry]):
    """Run folders store these names, and no code.

    Args:
        kind: What the entries are, for messages.
        built_in: Where each built-in entry is, as "module:name". It is imported when first needed.
    """

    def __init__(self, kind: str, built_in: Mapping[str, str]) -> None:
        self.kind = kind
        self._built_in = built_in
        self._added: dict[str, Entry] = {}

    def __iter__(self) -> Iterator[str]:
        return iter([*self._built_in, *self._added])

    def __getitem__(self, name: str) -> Entry:
        self.require(name)
        if name in self._added:
            return self._added[name]
        entry: Entry = _imported(self._built_in[name])
        return entry

    def values(self) -> list[Entry]:
        """This imports every entry."""
        return [self[name] for name in self]

    def require(self, name: str) -> None:
        if name not in list(self):
            raise UnregisteredError(
                f"the {self.kind} {name!r} is not registered: {self.kind}s must be among "
                f"{', '.join(self)}. Import the plugin that registers it, as with --plugins"
            )

    def register(self, name: str) -> Callable[[Entry], Entry]:
        """Makes a class known by a name, which flags, configs and run folders can then use.

        Args:
            name: It may be registered again, as when a notebook's cell is rerun.

        Returns:
            A decorator for the class.

        Example:
            @glt_tf.register_composition("summed")
            class Summed(glt_tf.Composition): ...
        """
        if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
            raise InputError(f"a {self.kind}'s name is letters, digits and _, not {name!r}")
        if name in self._built_in:  # Stored models rely on what it means.
            raise InputError(f"the {self.kind} {name!r} is built in; choose another name")

        def add(entry: Entry) -> Entry:
            self._added[name] = entry
            return entry

        return add

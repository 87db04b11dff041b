"""Reading a stream in parts."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def peek(items: Iterable[Item], count: int) -> tuple[list[Item], Iterator[Item]]:
    """The first `count` items, and all of them."""
    remaining = iter(items)
    head = list(itertools.islice(remaining, count))
    return head, itertools.chain(head, remaining)


def cut(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """`size` at a time. `itertools.batched` needs Python 3.12."""
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])

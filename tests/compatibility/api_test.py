"""Every name, call and flag of an earlier release still works, at its old path."""

import ast
import functools
import importlib
from pathlib import Path

import pytest

from tests.compatibility import snapshot

OPTIONAL = ("official", "tf_keras")  # the `detector` extra
# Its arguments were the chart's folded weights, and the chart's insides are not promised.
FREE = ("Roots(", "Roots.")
MODULES = [
    pytest.param(module, lines, id=f"{path.parent.name}-{module}")
    for path in sorted(Path(__file__).parent.glob("release_*/api.txt"))
    for module, lines in snapshot.read(path).items()
]


def refused_calls(listed, value):
    """How `value` differs, for a caller, from a function with the `listed` parameters."""
    old, new = snapshot.parameters(eval(f"lambda {listed}: None")), snapshot.parameters(value)
    by_name, kinds = {p.name: p for p in new}, {p.kind for p in new}
    for place, was in enumerate(old):
        now = by_name.get(was.name)
        if was.kind in (was.VAR_POSITIONAL, was.VAR_KEYWORD):
            if was.kind not in kinds:
                yield f"{was} is gone"
        elif now is None:
            yield f"{was.name} is gone"
        elif now.kind not in (was.kind, was.POSITIONAL_OR_KEYWORD):
            yield f"{was.name} is now {now.kind.description}"
        elif was.kind != was.KEYWORD_ONLY and new.index(now) != place:
            yield f"{was.name} has moved"
        elif was.default is not was.empty and now.default is now.empty:
            yield f"{was.name} is now required"
        elif was.default not in (was.empty, ..., now.default):
            yield f"{was.name} now defaults to {now.default!r}"
    for now in new:
        optional = now.default is not now.empty or now.kind in (now.VAR_POSITIONAL, now.VAR_KEYWORD)
        if not optional and now.name not in {was.name for was in old}:
            yield f"{now.name} is new, and required"


def broken_promises(module, line):
    def find(path):
        return functools.reduce(getattr, path.split("."), module)

    first, *rest = line.split()
    if line.startswith("--"):
        name, _, default = line[2:].partition("=")
        if name not in module.FLAGS or module.FLAGS[name].default != ast.literal_eval(default):
            yield f"{line} is gone, or has another default"
    elif line.endswith(")"):
        name, _, listed = line[:-1].partition("(")
        yield from (f"{name}: {fault}" for fault in refused_calls(listed, find(name)))
    elif first == "has":
        yield from (f"{name} is gone" for name in rest if not hasattr(module, name))
    elif first == "exports":
        yield from (f"{name} has left __all__" for name in rest if name not in module.__all__)
    else:
        present = snapshot.attributes(find(first))
        yield from (f"{first}.{name} is gone" for name in rest[1:] if name not in present)


@pytest.mark.parametrize(("name", "lines"), MODULES)
def test_a_module_offers_what_it_did(name, lines):
    try:
        module = importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL:
            raise
        pytest.skip(f"needs {error.name}")
    faults = []
    for line in (line for line in lines if not line.startswith(FREE)):
        try:
            faults += broken_promises(module, line)
        except AttributeError as error:
            faults.append(str(error))
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("now", "fault"),
    [
        (lambda a, b=1, d=0, *, c=(), e=0: None, None),
        (lambda a, *, c=(): None, "b is gone"),
        (lambda a, d=0, b=1, *, c=(): None, "b has moved"),
        (lambda a, *, b=1, c=(): None, "b is now keyword-only"),
        (lambda a, b=2, *, c=(): None, "b now defaults to 2"),
        (lambda a, b=1, *, c: None, "c is now required"),
        (lambda a, b=1, *, c=(), d: None, "d is new, and required"),
    ],
)
def test_only_changes_that_break_a_caller_are_faults(now, fault):
    assert next(refused_calls("a, b=1, *, c=...", now), None) == fault

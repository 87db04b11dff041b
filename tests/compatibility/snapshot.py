"""Lists what a release offers. Run it in that release's checkout, and keep what it writes.

    PYTHONPATH=. python PATH/snapshot.py PATH/release_X_Y

In `api.txt`, each line under a `[module]` is one of:

    function(a, b=1, *, c=...)      also classes and methods; "..." is a default that is not simple
    has NAME NAME                   the module's other names
    Class has NAME NAME             fields, properties and constants
    exports NAME NAME               `__all__`
    --flag=default

`signatures.txt` has each served signature's inputs and outputs, under a `[bundled model]`.
"""

import ast
import dataclasses
import enum
import importlib
import inspect
import sys
import tempfile
from pathlib import Path

PACKAGES = ("glt_tf", "object_detection", "serving")
SERVED = ("clevr", "arithmetic", "ibabi")


def read(path):
    """Each section's lines."""
    sections = (section.splitlines() for section in path.read_text().split("\n\n"))
    return {title.strip("[]"): lines for title, *lines in sections}


def write(path, sections):
    texts = ("\n".join([f"[{title}]", *lines]) for title, lines in sections.items())
    path.write_text("\n\n".join(texts) + "\n")


def source_files(checkout):
    """By module name."""
    paths = sorted(path for package in PACKAGES for path in (checkout / package).rglob("*.py"))
    names = (".".join(path.relative_to(checkout).with_suffix("").parts) for path in paths)
    return {name.removesuffix(".__init__"): path for name, path in zip(names, paths, strict=True)}


def parameters(value):
    """Of a function, a method or a constructor, without `self`."""
    if inspect.isclass(value) and not issubclass(value, tuple):
        value = value.__init__  # A Keras layer's `__new__` takes anything.
    found = list(inspect.signature(value).parameters.values())
    return found[1:] if found and found[0].name == "self" else found


def attributes(kind):
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return {*dir(kind), *(field.name for field in fields)}


def served_tensors(version):
    """From "SIGNATURE takes" and "SIGNATURE gives" to each tensor as NAME:TYPE[SHAPE]."""
    import tensorflow as tf
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    def describe(name, info):
        shape = ",".join(str(dim.size) for dim in info.tensor_shape.dim)
        return f"{name}:{tf.as_dtype(info.dtype).name}[{shape}]"

    (graph,) = SavedModel.FromString((version / "saved_model.pb").read_bytes()).meta_graphs
    return {
        f"{key} {verb}": sorted(describe(*item) for item in tensors.items())
        for key, signature in sorted(graph.signature_def.items())
        for verb, tensors in (("takes", signature.inputs), ("gives", signature.outputs))
        if not key.startswith("__")
    }


class _NotSimple:
    def __repr__(self):
        return "..."


def _is_simple(value):
    if type(value) is tuple:
        return all(map(_is_simple, value))
    return value is inspect.Parameter.empty or type(value) in (type(None), bool, int, float, str)


def _call(name, value):
    plain = [
        p.replace(annotation=p.empty, default=p.default if _is_simple(p.default) else _NotSimple())
        for p in parameters(value)
    ]
    return f"{name}{inspect.Signature(plain)}"


def _defined(path):
    """With what is re-exported as `import name as name`."""
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
            yield from (name.id for name in names if isinstance(name.ctx, ast.Store))
        elif isinstance(node, ast.ImportFrom):
            yield from (alias.name for alias in node.names if alias.asname == alias.name)


def _describe_class(name, kind):
    if not (getattr(kind, "_is_protocol", False) or issubclass(kind, enum.Enum)):
        made_here = getattr(kind.__init__, "__module__", "").startswith(PACKAGES)
        if made_here or dataclasses.is_dataclass(kind) or issubclass(kind, tuple):
            yield _call(name, kind)
    own = attributes(kind) & {*vars(kind), *inspect.get_annotations(kind)}
    own = sorted(member for member in own if not member.startswith("_"))
    methods = [
        member
        for member in own
        if inspect.isfunction(value := getattr(kind, member, None)) or inspect.ismethod(value)
    ]
    yield " ".join([name, "has", *(member for member in own if member not in methods)])
    yield from (_call(f"{name}.{method}", getattr(kind, method)) for method in methods)


def _describe_module(module, path):
    exported = vars(module).get("__all__", [])
    names = [name for name in dict.fromkeys([*_defined(path), *exported]) if name[0] != "_"]
    others = []
    for name in names:
        value = getattr(module, name, None)
        is_ours = getattr(value, "__module__", "").startswith(PACKAGES)
        if is_ours and inspect.isclass(value):
            lines = list(_describe_class(name, value))
            yield from (line for line in lines if len(lines) == 1 or line != f"{name} has")
        elif is_ours and inspect.isfunction(inspect.unwrap(value)):
            yield _call(name, value)
        elif hasattr(module, name):  # not a comprehension's variable
            others.append(name)
    for verb, listed in (("has", others), ("exports", exported)):
        if listed:
            yield " ".join([verb, *listed])
    flags = vars(module).get("FLAGS", ())
    yield from (f"--{name}={flags[name].default!r}" for name in sorted(flags))


def main(folder):
    from glt_tf.exporting.writer import export

    api = {
        name: list(_describe_module(importlib.import_module(name), path))
        for name, path in source_files(Path.cwd()).items()
        if not name.startswith("glt_tf.chart") and not name.endswith("__main__")
    }
    inputs = importlib.import_module("glt_tf.chart.inputs")  # Training's settings return it.
    api[inputs.__name__] = list(_describe_class("Regularizers", inputs.Regularizers))
    write(folder / "api.txt", api)
    with tempfile.TemporaryDirectory() as base:
        served = {name: served_tensors(export(name, base)).items() for name in SERVED}
    lines = {name: [" ".join([key, *x]) for key, x in items] for name, items in served.items()}
    write(folder / "signatures.txt", lines)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

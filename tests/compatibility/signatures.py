"""Lists the served signatures. Run it in a release's checkout, only once.

    PYTHONPATH=. python PATH/signatures.py PATH/release_NAME MODEL...

It writes `signatures.txt`, with each signature's inputs and outputs under a `[bundled model]`.
"""

import sys
import tempfile
from pathlib import Path

import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from glt_tf.exporting.settings import ExportSettings
from glt_tf.exporting.writer import export


def read(path):
    """Each model's lines."""
    sections = (section.splitlines() for section in path.read_text().split("\n\n"))
    return {title.strip("[]"): lines for title, *lines in sections}


def served_tensors(version):
    """From "SIGNATURE takes" and "SIGNATURE gives" to each tensor as NAME:TYPE[SHAPE]."""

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


def main(release, models):
    sections = []
    for model in models:
        settings = ExportSettings(from_image=model == "clevr")  # as the tests' exports are
        with tempfile.TemporaryDirectory() as base:
            tensors = served_tensors(export(model, base, settings))
        lines = [" ".join([key, *names]) for key, names in tensors.items()]
        sections.append("\n".join([f"[{model}]", *lines]))
    (release / "signatures.txt").write_text("\n\n".join(sections) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])

"""A trained detector: `detector.json` describes it and `detector.pb` is its frozen graph.

It needs TensorFlow alone, and loads in a fraction of the time that tf-models takes to build it.
"""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from glt_tf.core import runtime
from glt_tf.core.errors import InputError
from glt_tf.core.files import note_inputs
from glt_tf.core.reading import parse_json
from glt_tf.data import objects
from glt_tf.data.detections import BOX_SIZE, Detections
from glt_tf.data.detector import BUNDLED_DETECTOR, BUNDLED_DETECTORS, GLOSSARY_FILE
from glt_tf.data.objects import SCENE_GRAPH_SIZE
from glt_tf.data.pictures import Picture, read_picture
from glt_tf.data.task import TASKS, task_of_kind
from glt_tf.models.saved import BUNDLED, read_versioned

if TYPE_CHECKING:
    import tensorflow as tf

DESCRIPTION_FILE, GRAPH_FILE = "detector.json", "detector.pb"
INPUT = "image"
_KINDS = (objects.SCENE_GRAPH, objects.REGION_FEATURES)  # of vectors, which are empty with classes
_GREY = 3  # A picture is grey if its channels are this close nearly everywhere.


class Detector:
    """See `glt_tf.data.detector.Detector`. TensorFlow is loaded when first needed.

    Args:
        name_or_dir: A folder from `object_detection.train`, or a bundled detector's name.
    """

    def __init__(self, name_or_dir: str | Path = BUNDLED_DETECTOR) -> None:
        self.folder = Path(name_or_dir).expanduser()
        if not (self.folder / DESCRIPTION_FILE).is_file():
            if str(name_or_dir) not in BUNDLED_DETECTORS:
                raise InputError(f"{name_or_dir}: not a finished detector: no {DESCRIPTION_FILE}")
            self.folder = BUNDLED / name_or_dir
        note_inputs(self.folder / GRAPH_FILE, self.folder / GLOSSARY_FILE)
        stored = read_versioned(self.folder / DESCRIPTION_FILE)
        try:
            self.max_objects, self.feature_size = (
                int(stored[name]) for name in ("max_objects", "feature_size")
            )
            self.classes = tuple(map(str, stored.get("classes", ())))
            self.min_score = float(stored.get("min_score", 0))  # Else its graph has applied it.
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{self.folder / DESCRIPTION_FILE}: damaged") from None

    @cached_property
    def glossary(self) -> dict[str, Any]:
        """From the folder's glossary.json, if it has one."""
        path = self.folder / GLOSSARY_FILE
        if not (self.classes and path.is_file()):
            return {}
        TASKS[task_of_kind(objects.LABELLED)]().glossing(str(path))  # refuses a faulty one
        stored = parse_json(path)
        return {part: stored.get(part) or {} for part in ("kinds", "keys", "synonyms")}

    def size(self, kind: str) -> int:
        if self.classes:
            raise InputError(f"{self.folder}: finds named classes, which only any_scene can take")
        return SCENE_GRAPH_SIZE if kind == objects.SCENE_GRAPH else self.feature_size + BOX_SIZE

    def see(self, picture: Picture, kind: str = objects.SCENE_GRAPH) -> Detections:
        runtime.require_unforked()
        pixels = read_picture(picture)  # It runs alone, so no picture affects another.
        outputs = {name: x.numpy() for name, x in self.outputs(pixels).items()}
        return Detections.of(outputs | {"vectors": outputs[kind]})

    @cached_property
    def graph(self) -> "tf.compat.v1.GraphDef":
        """The frozen networks."""
        runtime.start_tensorflow()
        import tensorflow as tf
        from google.protobuf.message import DecodeError

        try:
            return tf.compat.v1.GraphDef.FromString((self.folder / GRAPH_FILE).read_bytes())
        except DecodeError:
            raise InputError(f"{self.folder / GRAPH_FILE}: damaged") from None

    @cached_property
    def outputs(self) -> Callable[["tf.Tensor"], dict[str, "tf.Tensor"]]:
        graph, path = self.graph, self.folder / GRAPH_FILE
        _ = self.glossary  # Its faults are not the graph's.
        import tensorflow as tf

        try:
            spec = tf.TensorSpec([None, None, 3], tf.uint8)
            function = tf.function(self._outputs, [spec], autograph=False)
            operations = function.get_concrete_function().graph.get_operations()
        except (ValueError, tf.errors.OpError):
            raise InputError(f"{path}: damaged") from None
        # Loading runs no code from the folder: the graph may only compute.
        if graph.library.function or any(op.op_def.is_stateful for op in operations):
            raise InputError(f"{path}: holds operations that a detector does not use")
        with runtime.hide_native_logs():  # TensorFlow's optimiser remarks on a graph's first run.
            function(tf.zeros([1, 1, 3], tf.uint8))
        return function

    def _outputs(self, image: "tf.Tensor") -> dict[str, "tf.Tensor"]:
        import tensorflow as tf

        from object_detection.clevr.borders import find_picture

        size = tf.shape(image)[:2]
        frame = tf.concat([[0, 0], size], 0) if self.classes else find_picture(image)
        image = image[frame[0] : frame[2], frame[1] : frame[3]]
        names = ["boxes", "scores", "classes"] if self.classes else ["boxes", "scores", *_KINDS]
        names += [node.name for node in self.graph.node if node.name == "strangeness"]
        inputs, wanted = {f"{INPUT}:0": image}, [f"{name}:0" for name in names]
        tensors = tf.graph_util.import_graph_def(self.graph, inputs, wanted)
        found = dict(zip(names, tensors, strict=True))

        corner, far = tf.split(tf.cast(frame / tf.tile(size, [2]), tf.float32), 2)
        boxes = tf.ensure_shape(found["boxes"], [None, 4])
        found["boxes"] = tf.tile(corner, [2]) + boxes * tf.tile(far - corner, [2])
        found["scores"] = tf.ensure_shape(found["scores"], [None])
        classes = found.pop("classes", tf.zeros_like(found["scores"], tf.int32))
        about = {
            "names": tf.gather(list(self.classes) or [""], classes),
            "size": size,
            "about": tf.constant(json.dumps({"classes": self.classes, "glossary": self.glossary})),
            "min_score": tf.constant(self.min_score),
            "is_foreign": found.pop("strangeness", tf.zeros([])) > 1,
            "is_grey": is_grey(image),
        }
        return dict.fromkeys(_KINDS, boxes[:, :0]) | found | about


def is_grey(image: "tf.Tensor") -> "tf.Tensor":
    import tensorflow as tf

    chroma = tf.reduce_max(image, axis=2) - tf.reduce_min(image, axis=2)
    return tf.math.count_nonzero(chroma > _GREY, dtype=tf.int32) <= tf.size(chroma) // 10_000

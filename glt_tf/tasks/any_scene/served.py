"""What a model for labelled scenes serves. docs/reference/signatures.md has the tensors."""

import tensorflow as tf

from glt_tf.data.codec import MAX_CELLS
from glt_tf.data.fields import specs
from glt_tf.data.objects import MAX_SCENE_OBJECTS
from glt_tf.exporting import pieces
from glt_tf.exporting.served import Served
from glt_tf.exporting.text import first_error
from glt_tf.tasks.any_scene import roles, sheet
from glt_tf.tasks.any_scene.language import keys, labels
from glt_tf.tasks.any_scene.language.words import MAX_CHARACTERS, MAX_WORDS
from glt_tf.tasks.any_scene.model import SceneGLT

Tensors = dict[str, tf.Tensor]
_LIMITS = {
    "words": MAX_WORDS,
    "objects": MAX_SCENE_OBJECTS,
    "labels": 2 * labels.MAX_LABELS,
    "keys": labels.MAX_KEYS,
    "relations": labels.MAX_RELATIONS,
    "edges": sheet.MAX_EDGES,
    "numbers": sheet.MAX_NUMBERS,
}


class ServedSheets(Served):
    """The reader, the chart, the head and the confidence, on words, labels and numbers."""

    def __init__(self, model: SceneGLT) -> None:
        super().__init__(model)
        self.answer = tf.function(self._answer, [specs(sheet.INPUTS)], autograph=False)

    def _answer(self, inputs: Tensors) -> Tensors:
        sizes = {axis: tf.shape(inputs[axis])[1] for axis in _LIMITS}
        checks = [
            tf.debugging.Assert((size > 0) & (size <= limit), [f"give 1 to {limit} {axis}"])
            for (axis, limit), size in zip(_LIMITS.items(), sizes.values(), strict=True)
        ]
        for name, field in sheet.INPUTS.items():
            shape = [tf.shape(inputs["words"])[0], *(sizes.get(x, x) for x in field.axes)]  # type: ignore[arg-type]
            is_fitting = tf.reduce_all(tf.shape(inputs[name]) == shape)
            checks.append(tf.debugging.Assert(is_fitting, [f"{name} has the wrong shape"]))
        with tf.control_dependencies(checks):
            tensors = [tf.identity(inputs[name]) for name in sheet.INPUTS]
        cells = sheet.cost(sizes["words"], sizes["objects"], sizes["edges"])
        rows = pieces.fitting(MAX_CELLS, *cells)
        outputs: Tensors = pieces.in_pieces(self._piece, tensors, rows)
        return outputs

    def _piece(self, *tensors: tf.Tensor) -> Tensors:
        """A row with an index out of range is run on zeros, so that it cannot reach another row."""
        inputs = dict(zip(sheet.INPUTS, tensors, strict=True))
        sizes = {axis: tf.shape(inputs[axis])[1] for axis in _LIMITS}
        ends = {
            "setting": len(sheet.SETTINGS),
            "label_types": len(labels.LABEL_TYPES),
            "label_keys": sizes["keys"] + 1,
            "key_types": len(keys.KEY_TYPES),
            "edges": tf.stack([sizes["relations"] + 1, sizes["objects"], sizes["objects"]]),
            "word_numbers": sizes["numbers"] + 1,
        }
        faults = [(inputs["words"][:, 0] == "", "words must not be empty")]
        for name, end in ends.items():
            is_outside = (inputs[name] < 0) | (inputs[name] >= end)
            is_faulty = tf.reduce_any(is_outside, axis=list(range(1, is_outside.shape.rank)))
            faults.append((is_faulty, f"{name} holds a number that is out of range"))
            inputs[name] = tf.where(is_outside, 0, inputs[name])
        for name in ("objects", "members"):
            is_finite = tf.math.is_finite(inputs[name])
            is_faulty = ~tf.reduce_all(is_finite, axis=list(range(1, is_finite.shape.rank)))
            faults.append((is_faulty, f"{name} holds NaN or infinity"))
            inputs[name] = tf.where(is_finite, inputs[name], 0.0)
        for name in ("words", "labels", "keys", "relations"):
            inputs[name] = tf.strings.substr(inputs[name], 0, MAX_CHARACTERS)
        outputs, error = self._model().answer(inputs), first_error(*faults)
        return outputs | {
            "reading": tf.where(error == "", tf.gather(roles.READINGS, outputs["reading"]), ""),
            "error": tf.ensure_shape(error, [None]),
        }

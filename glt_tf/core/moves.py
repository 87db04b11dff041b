"""Where the modules and names of earlier releases are now. `old_paths` makes them importable.

An old module lists the modules that hold its names. "module:name" is a name that changed.
"""

MOVES: dict[str, str | tuple[str, ...]] = {
    "glt_tf.answer": "glt_tf.core.answer",
    "glt_tf.errors": "glt_tf.core.errors",
    "glt_tf.explain.tree": "glt_tf.core.tree",
    "glt_tf.files": "glt_tf.core.files",
    "glt_tf.runtime": "glt_tf.core.runtime",
    "glt_tf.training.interrupt": "glt_tf.training.watch",
    "glt_tf.training.trainer": "glt_tf.training.watch",
    "object_detection.detector:BUNDLED_NAME": "glt_tf.core.detection:BUNDLED_DETECTOR",
    "object_detection.geometry": "object_detection.clevr.geometry",
    "object_detection.images": (
        "glt_tf.data.pictures",
        "glt_tf.data.picture_folder",
        "object_detection.drawing",
    ),
    "object_detection.labels": "object_detection.clevr.labels",
    "object_detection.networks.attributes": "object_detection.clevr.attributes",
    "object_detection.rendering.shots": "object_detection.clevr.shots",
    "object_detection.rendering.studio": "object_detection.clevr.studio",
    "object_detection.scoring": "object_detection.clevr.scoring",
    "object_detection.source": "glt_tf.data.picture_folder",
    "object_detection.training.loop": "glt_tf.training.watch",
    "object_detection.training.stages": "object_detection.clevr.attribute_stage",
    "serving.remote": ("serving.connection", "serving.windows"),
}

"""Where the modules and names of earlier releases are now. `old_paths` makes them importable.

An old module lists the modules that hold its names. "module:name" is a name that changed.
"""

MOVES: dict[str, str | tuple[str, ...]] = {
    "glt_tf.answer": "glt_tf.core.answer",
    "glt_tf.chart.inputs": ("glt_tf.chart.regularizers", "glt_tf.chart.kernel.inputs"),
    "glt_tf.errors": "glt_tf.core.errors",
    "glt_tf.explain.tree": "glt_tf.core.tree",
    "glt_tf.files": "glt_tf.core.files",
    "glt_tf.layers.visual": "glt_tf.layers.modules.visual",
    "glt_tf.models.base:PlainModel": "glt_tf.models.base:BaseModel",
    "glt_tf.runtime": "glt_tf.core.runtime",
}

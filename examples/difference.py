"""A module of your own. Use it with --plugins=examples/difference.py, or import it."""

import glt_tf


@glt_tf.register_module("DIFFERENCE")
class Difference(glt_tf.DenotationModule):
    """The left child's objects, without the right child's."""

    def call(self, span, left, right, objects):
        return left * (1 - right)

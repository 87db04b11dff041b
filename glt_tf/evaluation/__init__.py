"""Everything that `glt_tf.evaluate` measures. `scoring` has plain accuracy."""

from glt_tf.evaluation.report import evaluate, format_report

__all__ = ["evaluate", "format_report"]

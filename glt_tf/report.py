"""`python -m glt_tf.report`, or `glt report`. See `commands.report`."""

from glt_tf.commands import report
from glt_tf.commands.running import run_module

if __name__ == "__main__":
    run_module(report)

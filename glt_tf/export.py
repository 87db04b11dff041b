"""`python -m glt_tf.export`, or `glt export`. See `commands.export`."""

from glt_tf.commands import export
from glt_tf.commands.running import run_module

if __name__ == "__main__":
    run_module(export)

"""`python -m glt_tf.generate`, or `glt generate`. See `commands.generate`."""

from glt_tf.commands import generate
from glt_tf.commands.running import run_module

if __name__ == "__main__":
    run_module(generate)

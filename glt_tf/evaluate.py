"""`python -m glt_tf.evaluate`, or `glt evaluate`. See `commands.evaluate`."""

from glt_tf.commands import evaluate
from glt_tf.commands.running import run_module

if __name__ == "__main__":
    run_module(evaluate)

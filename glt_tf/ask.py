"""`python -m glt_tf.ask`, or `glt ask`. See `commands.ask`."""

from glt_tf.commands import ask
from glt_tf.commands.running import run_module

if __name__ == "__main__":
    run_module(ask)

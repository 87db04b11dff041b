"""`python -m glt_tf.train`, or `glt train`. See `commands.train`."""

from glt_tf.commands import train
from glt_tf.commands.running import run_module

if __name__ == "__main__":
    run_module(train)

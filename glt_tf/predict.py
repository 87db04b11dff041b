"""`python -m glt_tf.predict`, or `glt predict`. See `commands.predict`."""

from glt_tf.commands import predict
from glt_tf.commands.running import run_module

if __name__ == "__main__":
    run_module(predict)

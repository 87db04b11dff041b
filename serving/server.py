"""Serves an exported model over gRPC and REST, with TF Serving's protocol and flag names.

python -m serving.server --model_name=NAME --model_base_path=DIR
"""

from pathlib import Path

from absl import flags

from glt_tf.commands import running
from glt_tf.commands.fields import DEFINE
from glt_tf.commands.options import require
from glt_tf.core import runtime
from glt_tf.core.errors import InputError
from serving.local.settings import Batching, ServerSettings, Ssl

_NO_LIMIT = 2**31 - 1
# Each is a field of ServerSettings, with its default. Numbers have their bounds.
_HELP: dict[str, tuple] = {
    "model_name": ("The name that clients ask for.",),
    "host": ("The address to listen on. 0.0.0.0 lets other machines in.",),
    "port": ("The gRPC port; 0 for any free one.", 0, 65535),
    "rest_api_port": ("The REST port; 0 for no REST.", 0, 65535),
    "rest_api_timeout_in_ms": ("The deadline of a REST request.", 1, _NO_LIMIT),
    "file_system_poll_wait_seconds": ("How often to look for versions; 0 for never.", 0, _NO_LIMIT),
    "enable_batching": ("Join requests into batches.",),
    "enable_model_warmup": ("Run a version's recorded requests before serving it.",),
    "max_request_bytes": ("Larger requests are refused.", 1, _NO_LIMIT),
    "tensorflow_intra_op_parallelism": ("Threads within an op; 0 for one on each core.", 0, 4096),
    "tensorflow_inter_op_parallelism": ("Threads across ops; 0 for one on each core.", 0, 4096),
}

FLAGS = flags.FlagValues()
flags.DEFINE_string("model_base_path", None, "The --export_dir of glt_tf.export.", FLAGS)
flags.DEFINE_string("batching_parameters_file", None, "BatchingParameters as text.", FLAGS)
flags.DEFINE_string("ssl_config_file", None, "SSLConfig as text. Turns TLS on.", FLAGS)
for _name, _help in _HELP.items():
    _default = getattr(ServerSettings, _name)
    DEFINE[type(_default)](_name, _default, *_help, flag_values=FLAGS)


def main() -> None:
    require(FLAGS, "model_base_path", "model_name", "host")
    base = Path(FLAGS.model_base_path).expanduser()
    if not base.is_dir():
        raise InputError(f"{base}: no such folder; glt_tf.export makes one")
    if (base / "saved_model.pb").exists():
        raise InputError(f"{base}: is one version; name the folder that holds the versions")
    values = {name: FLAGS[name].value for name in _HELP}
    if FLAGS.batching_parameters_file:
        values["batching"] = Batching.read(Path(FLAGS.batching_parameters_file).expanduser())
    if FLAGS.ssl_config_file:
        values["ssl"] = Ssl.read(Path(FLAGS.ssl_config_file).expanduser())
    runtime.start_tensorflow()
    from serving.local.run import serve

    serve(ServerSettings(base, **values))


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)

"""Serves exported models over gRPC and REST, with TF Serving's protocol and flag names.

    python -m serving.server --model_name=NAME --model_base_path=DIR

With no flags it serves the bundled models, and a playground to try them in.
"""

import dataclasses
from pathlib import Path

from absl import flags

from glt_tf.commands import running
from glt_tf.commands.fields import DEFINE, field_help
from glt_tf.commands.options import require
from glt_tf.commands.plugins import define_plugins_flag
from glt_tf.core import runtime
from glt_tf.core.errors import InputError
from glt_tf.core.files import user_path
from glt_tf.data.detector import downloads, is_for_photos, open_detector
from serving.local.settings import Batching, ServerSettings, Ssl, read_models

FLAGS = flags.FlagValues()
flags.DEFINE_string("model_base_path", None, "The --export_dir of glt_tf.export.", FLAGS)
flags.DEFINE_string("model_config_file", None, "Several models: ModelServerConfig as text.", FLAGS)
define_plugins_flag(FLAGS)
flags.DEFINE_string("batching_parameters_file", None, "BatchingParameters as text.", FLAGS)
flags.DEFINE_string("ssl_config_file", None, "SSLConfig as text. Turns TLS on.", FLAGS)
_FIELDS = [
    x for x in dataclasses.fields(ServerSettings) if isinstance(x.default, str | int | float)
]
for _field in _FIELDS:
    _help, _bounds = field_help(ServerSettings)[_field.name], _field.metadata.get("bounds", ())
    DEFINE[type(_field.default)](_field.name, _field.default, _help, *_bounds, flag_values=FLAGS)


def main() -> None:
    require(FLAGS, "model_name", "host")
    base, listed = user_path(FLAGS.model_base_path), user_path(FLAGS.model_config_file)
    if base and listed:
        raise InputError("give only one of --model_base_path and --model_config_file")
    if not (base or listed) and (FLAGS["model_name"].present or not FLAGS.rest_api_port):
        raise InputError("--model_base_path is required; see --help")
    if base:
        _check_base(base)
    if FLAGS["detector"].present and (base or listed):
        raise InputError("--detector is for the bundled models; give an export's to glt_tf.export")
    if not is_for_photos(FLAGS.detector):
        open_detector(FLAGS.detector)
    downloads.are_allowed = False  # No caller may set off a download.
    values = {field.name: FLAGS[field.name].value for field in _FIELDS}
    if FLAGS.batching_parameters_file:
        values["batching"] = Batching.read(Path(FLAGS.batching_parameters_file).expanduser())
    if FLAGS.ssl_config_file:
        values["ssl"] = Ssl.read(Path(FLAGS.ssl_config_file).expanduser())
    runtime.keep_little_memory()
    runtime.start_tensorflow()
    from serving.local.run import serve

    values["models"] = read_models(listed) if listed else ()
    for model in values["models"]:
        _check_base(model.base_path)
    serve(ServerSettings(base, **values))


def _check_base(base: Path) -> None:
    if not base.is_dir():
        raise InputError(f"{base}: no such folder; glt_tf.export makes one")
    if (base / "saved_model.pb").exists():
        raise InputError(f"{base}: is one version; name the folder that holds the versions")


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)

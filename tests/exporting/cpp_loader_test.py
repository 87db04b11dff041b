"""Every kind of export under the C++ loader that TF Serving uses, from TensorFlow's wheel."""

import shutil
import subprocess
from pathlib import Path

import pytest
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from glt_tf.exporting.settings import ExportSettings
from glt_tf.exporting.versions import WARMUP_FILE
from glt_tf.exporting.writer import export
from serving.local.servable import Servable


@pytest.fixture(scope="module")
def loader(tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("g++ is not on PATH")
    program, library = tmp_path_factory.mktemp("loader") / "load", tf.sysconfig.get_lib()
    source = Path(__file__).with_name("load_saved_model.cc")
    compiling = [*tf.sysconfig.get_compile_flags(), "-w", "-DNDEBUG", source, "-o", program]
    linking = [
        "-Wl,--no-as-needed",
        *tf.sysconfig.get_link_flags(),
        "-l:libtensorflow_cc.so.2",
        f"-Wl,-rpath,{library}",
    ]
    subprocess.run(["g++", *compiling, *linking], check=True)
    return program


@pytest.mark.slow
@pytest.mark.parametrize("name", ["clevr", "any_scene", "arithmetic", "babi", "any_story", "xla"])
def test_it_runs_every_signature_s_warm_up_request(loader, export_of, tmp_path, name):
    if name == "xla":
        folder = export("arithmetic", tmp_path / "export", ExportSettings(jit_compile=True))
    else:
        folder = export_of(name) / "1"
    arguments, requests = [], []
    for record in tf.data.TFRecordDataset(str(folder / WARMUP_FILE)).as_numpy_iterator():
        requests.append(request := PredictionLog.FromString(record).predict_log.request)
        for key, proto in request.inputs.items():
            (path := tmp_path / str(len(arguments))).write_bytes(proto.SerializeToString())
            arguments += [request.model_spec.signature_name, key, path]
    done = subprocess.run([loader, folder, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    printed = {tuple(line.split()[:2]): line.split()[2:] for line in done.stdout.splitlines()}
    assert {key[0] for key in printed} == {x.model_spec.signature_name for x in requests}
    inputs = {key: tf.make_ndarray(proto) for key, proto in requests[0].inputs.items()}
    expected = Servable(folder).run("serving_default", inputs)["confidence"].flat[0]
    first = printed["serving_default", "confidence"][0].lstrip("[")
    assert float(first) == pytest.approx(expected, abs=1e-4) and expected > 0

import dataclasses
import importlib.util
import subprocess
import sys

import pytest

import glt_tf
from glt_tf.commands import train
from glt_tf.commands.main import COMMANDS
from glt_tf.training.settings import DataSettings, TrainSettings
from tests.support import CHECKOUT

GLT = "glt_tf.__main__"


def test_help_version_and_mistakes(command):
    for arguments in ([], ["--help"], ["detector"], ["detector", "--help"]):
        result = command(GLT, *arguments)
        assert result.status == 0
        assert all(name in result.out for name in COMMANDS)
    assert command(GLT, "--version").out == f"glt {glt_tf.__version__}\n"
    for arguments in (["trian"], ["detector", "serve"], ["--model=clevr"]):
        result = command(GLT, *arguments)
        assert (result.status, result.err.count("\n")) == (2, 1)


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_its_module(command, name):
    module = COMMANDS[name][0]
    assert importlib.util.find_spec(module)
    assert f"python -m {module}" in command(GLT, *name.split(), "--help").out


def test_glt_needs_no_tensorflow_and_load_no_absl():
    script = """
import sys
sys.modules["tensorflow"] = sys.modules["absl"] = None
import glt_tf.answering.loading, glt_tf.commands.main
glt_tf.answering.loading.open_model("clevr"), glt_tf.answering.loading.open_model("babi")
glt_tf.commands.main.main()
"""
    subprocess.run([sys.executable, "-c", script], cwd=CHECKOUT, check=True, capture_output=True)


def test_a_second_run_starts_from_the_defaults(command, tmp_path):
    assert command("generate", task="ibabi", ratio=1, count=1, output_dir=tmp_path).status == 0
    assert "--output_dir is required" in command("generate").err
    assert command("generate", task="arithmetic", count=1, output_dir=tmp_path).status == 0


@pytest.mark.parametrize("name", ["train", "evaluate", "predict", "ask", "export"])
@pytest.mark.parametrize("plugin", ["nope", "nope.inner", "nope.py", ".nope"])
def test_a_missing_plugin_is_one_line(command, monkeypatch, name, plugin):
    monkeypatch.setattr(sys, "path", list(sys.path))
    result = command(name, plugins=plugin)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert plugin in result.err


def test_every_setting_has_its_help():
    for group in (DataSettings, TrainSettings, *train.ARCHITECTURES.values()):
        for name in (field.name for field in dataclasses.fields(group)):
            assert train.FLAGS[name].help != "(no help available)", name

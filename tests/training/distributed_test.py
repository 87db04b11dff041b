"""Real worker processes on loopback."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from glt_tf.tasks.clevr.generator.writer import write_data_set
from glt_tf.training import run_folder
from tests.serving.servers import free_ports, wait_for
from tests.support import CHECKOUT

STEPS = 60
# An odd batch gives uneven shards, and every gradient is clipped.
FLAGS = ["--hidden_size=20", "--batch_size=15", f"--max_examples={15 * STEPS}", "--clip_norm=0.05"]
FLAGS += ["--dropout=0.1", "--validate_every=3", "--validation_size=31", "--backend=kernel"]
TWO_DEVICES = """
import runpy
from glt_tf.core import runtime
runtime.import_tensorflow()
import tensorflow as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
runpy.run_module("glt_tf.train", run_name="__main__")
"""


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_data_set(folder, "clevr", "train", 500, seed=0)
    return folder


@pytest.fixture
def flags(data_dir):
    return [*FLAGS, f"--data_dir={data_dir}"]


@pytest.fixture
def start(flags):
    started = []

    def launch(folder, *more, program=("-m", "glt_tf.train"), **environment):
        command = [sys.executable, *program, *flags, f"--model_dir={folder}", *more]
        options = {"cwd": CHECKOUT, "env": os.environ | environment, "text": True}
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, **options))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.communicate()


def start_workers(start, folder, second_flags=()):
    cluster = {"worker": [f"127.0.0.1:{port}" for port in free_ports(2)]}
    configs = [{"cluster": cluster, "task": {"type": "worker", "index": i}} for i in range(2)]
    return [
        start(folder / str(index), *second_flags * index, TF_CONFIG=json.dumps(config))
        for index, config in enumerate(configs)
    ]


def finish(process):
    log = process.communicate(timeout=300)[1]
    return process.returncode, log


@pytest.fixture
def unshared(command, flags, data_dir):
    """The last checkpoint of the same run in one process. Only the first use trains."""
    assert command("train", *flags, model_dir=data_dir / "alone").status == 0
    return run_folder.read_checkpoint(data_dir / "alone")


def assert_ends_as(unshared, folder):
    (progress, arrays), (alone, expected) = run_folder.read_checkpoint(folder), unshared
    assert progress.step == alone.step == STEPS
    assert progress.best_accuracy == pytest.approx(alone.best_accuracy)
    for name in ("weights", "first_moment"):
        np.testing.assert_allclose(arrays[name], expected[name], atol=2e-5)


@pytest.mark.slow
def test_two_workers_resume_after_a_kill_and_end_as_one_process(start, unshared, tmp_path):
    chief, other = start_workers(start, tmp_path)
    wait_for(
        lambda: (tmp_path / "0" / "model.weights.h5").exists() or chief.poll() is not None, 300
    )
    wait_for(lambda: run_folder.read_checkpoint(tmp_path / "0")[0].step > 0)
    other.kill()
    status, log = finish(chief)
    assert (status, "lost touch with another worker" in log, "Traceback" in log) == (1, True, False)
    saved = run_folder.read_checkpoint(tmp_path / "0")[0].step
    assert 0 < saved < STEPS

    for status, log in map(finish, start_workers(start, tmp_path)):
        assert (status, f"Resuming from step {saved} " in log) == (0, True), log
    assert not (tmp_path / "1").exists()
    assert_ends_as(unshared, tmp_path / "0")


@pytest.mark.slow
def test_two_mirrored_devices_end_as_one(start, unshared, tmp_path):
    status, log = finish(
        start(tmp_path / "two", "--distribute=mirrored", program=("-c", TWO_DEVICES))
    )
    assert (status, "on 2 devices" in log) == (0, True), log
    assert_ends_as(unshared, tmp_path / "two")


@pytest.mark.slow
def test_workers_with_different_settings_both_refuse(start, tmp_path):
    for status, log in map(finish, start_workers(start, tmp_path, ("--seed=1",))):
        assert (status, "differ in their settings" in log) == (2, True), log


def test_a_faulty_tf_config_is_one_line(command, monkeypatch, tmp_path):
    monkeypatch.setenv("TF_CONFIG", '{"cluster": {"worker": ["a:1"]}}')
    result = command("train", model_dir=tmp_path)
    assert (result.status, result.err.count("\n"), "TF_CONFIG" in result.err) == (2, 1, True)

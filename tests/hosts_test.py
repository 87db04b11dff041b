"""Processes and disks that are not as a developer has them."""

import os
import subprocess
import sys

import keras
import pytest
from numba.core import caching

import glt_tf
from glt_tf.chart.kernel.functions import entry_point
from glt_tf.core import runtime
from glt_tf.core.errors import FailedError
from tests.support import CHECKOUT, example_scenes

QUESTION = "How many cubes are there?"
GROWTH = "TF_FORCE_GPU_ALLOW_GROWTH"


@pytest.mark.parametrize("policy", ["mixed_float16", "float64"])
def test_a_global_dtype_policy_changes_nothing(policy):
    keras.config.set_dtype_policy(policy)
    try:
        assert glt_tf.load().answer(QUESTION, example_scenes()[0]).answer == "2"
        assert glt_tf.load("babi").answer("Where is Mary?", "Mary went to the park.").answer
        assert keras.config.dtype_policy().name == policy
    finally:
        keras.config.set_dtype_policy("float32")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_is_told_why_it_cannot_answer():
    model = glt_tf.load()
    if not (child := os.fork()):
        try:
            model.answer(QUESTION, example_scenes()[0])
        except FailedError as error:
            os._exit(7 if "spawn" in str(error) else 1)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


def doubling():
    def double(x):
        return 2 * x

    return entry_point(double)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_compile_cache_is_written_again(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(caching.config, "CACHE_DIR", str(tmp_path))
    doubling()(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(b"")
    assert doubling()(2) == 4 and file.stat().st_size


def test_code_compiles_where_no_cache_can_be_written(monkeypatch):
    def refuse(_):
        raise PermissionError  # The tests may run as root, whom no folder refuses.

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert doubling()(2) == 4


def test_an_export_with_no_room_leaves_nothing(tmp_path):
    (tmp_path / ".partial-killed").mkdir()
    limited = ["sh", "-c", 'ulimit -f 100; exec "$@"', "sh", sys.executable, "-m", "glt_tf.export"]
    flags = ["--model=arithmetic", f"--export_dir={tmp_path}"]
    done = subprocess.run([*limited, *flags], cwd=CHECKOUT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, f"error: {tmp_path}: File too large\n")
    assert {path.name for path in tmp_path.iterdir()} <= {".lock"}


@pytest.mark.parametrize(("given", "expected"), [({}, "true"), ({GROWTH: "false"}, "false")])
def test_gpu_memory_is_taken_as_needed_unless_the_user_says_otherwise(monkeypatch, given, expected):
    monkeypatch.setattr(os, "environ", given)
    runtime.import_tensorflow()
    assert given[GROWTH] == expected

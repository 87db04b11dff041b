"""No output replaces what its command reads, and no two runs share a temporary file."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from glt_tf.core import files
from glt_tf.core.errors import InputError
from glt_tf.core.reading import parse_json
from glt_tf.models.saved import find_model
from tests.support import PICTURE, write_json, write_lines

LAMP = {"id": "lamp", "objects": [{"name": "lamp", "attributes": {"color": "green"}}]}
ASKED = {"scene": "lamp", "question": "What color is the lamp?", "answer": "green"}
FLAGS = {"questions": "asked", "scenes": "scenes", "model": "run", "flagfile": "my.flags"}


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for folder in ("asked", "scenes", "images"):
        Path(folder).mkdir()
    write_json(Path("scenes/lamp.json"), LAMP)
    write_json(Path("scenes/other.json"), LAMP | {"id": "other"})
    write_json(Path("glossary.json"), {"synonyms": {"light": "lamp"}})
    for name in "ab":
        write_lines(Path(f"asked/{name}.jsonl"), [ASKED])
        shutil.copy(PICTURE, f"images/{name}.png")
    shutil.copytree(find_model("any_scene"), "run")
    Path("run/checkpoint.npz").write_text("The state of a run.")
    Path("my.flags").write_text("--plugins=outputs_plugin.py\n")
    Path("outputs_plugin.py").write_text("import outputs_part\n")
    Path("outputs_part.py").write_text("# A plugin imports this.\n")
    Path("link.txt").symlink_to("scenes/other.json")
    os.link("asked/b.jsonl", "twin.txt")
    yield
    for module in ("outputs_plugin", "outputs_part"):
        sys.modules.pop(module, None)


@pytest.mark.parametrize(
    ("name", "flag", "output"),
    [
        ("predict", "output", "scenes/lamp.json"),
        ("predict", "output", "glossary.json"),
        ("predict", "output", "asked/b.jsonl"),
        ("predict", "output", "link.txt"),
        ("predict", "output", "twin.txt"),
        ("predict", "output", "my.flags"),
        ("predict", "output", "outputs_plugin.py"),
        ("predict", "output", "outputs_part.py"),
        ("evaluate", "report", "run/model.json"),
        ("evaluate", "html", "run/model.weights.h5"),
        ("evaluate", "report", "images/../run/checkpoint.npz"),
    ],
)
def test_an_input_is_refused_as_an_output(command, inputs, name, flag, output):
    before = Path(output).read_bytes()
    result = command(name, **FLAGS, **{flag: output})
    assert (result.status, result.out) == (2, "") and "is an input too" in result.err
    assert Path(output).read_bytes() == before and not list(Path().rglob(".partial*"))


def test_a_picture_that_no_question_names_is_an_input(command, inputs):
    questions = write_lines(Path("q.jsonl"), [{"image": "a.png", "question": "Is there a cube?"}])
    result = command("predict", questions=questions, images="images", output="images/b.png")
    assert result.status == 2 and "is an input too" in result.err


def test_two_outputs_need_two_files(command, inputs):
    result = command("evaluate", **FLAGS, report="out", html="run/../out")
    assert result.status == 2 and "different files" in result.err


def test_an_earlier_output_among_the_inputs_is_replaced(command, inputs):
    earlier = [write_json(Path(x), {"accuracy": 0}) for x in ("asked/report.json", "run/why.html")]
    assert command("evaluate", **FLAGS, report=earlier[0], html=earlier[1]).status == 0
    assert parse_json(earlier[0])["accuracy"] == 1 and "<html" in earlier[1].read_text()


def test_an_output_that_no_flag_names_replaces_no_input(tmp_path):
    path = write_json(tmp_path / "a.json", 1)
    with files.protecting_inputs(), pytest.raises(InputError, match="is an input too"):
        files.write_json(path, parse_json(path) + 1)
    with files.protecting_inputs():
        files.plan_outputs([], run_folder=tmp_path)
        files.write_json(path, parse_json(path) + 10)
    assert parse_json(path) == 11


def test_two_writers_of_one_file_each_publish_a_whole_one(tmp_path):
    path = tmp_path / f"{'long' * 60}.txt"
    with files.atomic_text(path) as slow:
        print("slow", file=slow, flush=True)
        with files.atomic_text(path) as quick:
            print("quick", file=quick)
        assert path.read_text() == "quick\n"
    assert path.read_text() == "slow\n" and list(tmp_path.iterdir()) == [path]


WRITER = """
import pathlib, sys
from absl import flags
from glt_tf.commands import running
from glt_tf.core.files import atomic_text

values = flags.FlagValues()
flags.DEFINE_string("output", None, "", values)

def main():
    with atomic_text(pathlib.Path(values.output)):
        print("writing", flush=True)
        sys.stdin.read()

running.run(main, values, "")
"""


@pytest.mark.parametrize(("stop", "left"), [(signal.SIGTERM, 0), (signal.SIGKILL, 1)])
def test_a_stopped_run_s_temporary_file_goes_and_a_live_one_s_stays(tmp_path, stop, left):
    path = tmp_path / "out.txt"
    arguments = [sys.executable, "-c", WRITER, f"--output={path}"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        files.write_json(path, 1)
        assert len(list(tmp_path.glob(".partial*"))) == 1
        writer.send_signal(stop)
        writer.wait()
    assert len(list(tmp_path.glob(".partial*"))) == left
    subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    assert list(tmp_path.iterdir()) == [path]

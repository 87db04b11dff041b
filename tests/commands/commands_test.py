import io
import json
import re
import subprocess
import sys

import pytest

from glt_tf.tasks.clevr.programs import execute
from glt_tf.tasks.clevr.questions import CLOSURE_TEMPLATES, read_questions
from glt_tf.tasks.clevr.scenes import SceneFile
from tests.support import CHECKOUT, QUESTIONS, SCENES, write_lines

CUBE = "What color is the cube left of the metal sphere?"
SCENE = {"scenes": SCENES, "image_index": 0}


def python(*arguments):
    return subprocess.run(
        [sys.executable, *arguments], cwd=CHECKOUT, capture_output=True, text=True
    )


def test_ask_prints_an_answer_and_a_tree_and_nothing_else():
    flags = [f"--scenes={SCENES}", "--image_index=0", f"--question={CUBE}"]
    result = python("-m", "glt_tf.ask", *flags)
    assert (result.returncode, result.stderr) == (0, "")
    for expected in ("Answer: blue", "VISUAL", "INTERSECTION", "0: large blue rubber cube"):
        assert expected in result.stdout


def test_ask_json(command):
    result = command("ask", "--json", question=f"Please, {CUBE}", model="clevr_humans", **SCENE)
    record = json.loads(result.out)
    assert (record["answer"], record["unknown_words"]) == ("blue", ["please"])
    assert (record["clarification"], record["missing"]) == (None, None)
    assert 0.5 < record["confidence"] <= 1
    assert record["tree"]["text"] == "what color cube left metal sphere"
    assert "please" in result.err


def test_ask_goes_on_after_a_bad_question_on_its_input(command, monkeypatch):
    typed = f"How many cubes are there?\r\n???\n{CUBE}\n".encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed)))
    result = command("ask", "--json", **SCENE)
    assert [json.loads(line)["answer"] for line in result.out.splitlines()] == ["2", None, "blue"]


@pytest.mark.parametrize("backend", ["auto", "graph"])
def test_predict_keeps_a_line_for_every_row(command, tmp_path, backend):
    good = {"question": CUBE, "image_index": 0}
    bad = [good | {"question": ""}, good | {"image_index": 9}, "{", good | {"question": "a " * 65}]
    questions = write_lines(tmp_path / "q.jsonl", [bad[0], good, *bad[1:], good])
    flags = {"questions": questions, "scenes": SCENES, "backend": backend}
    result = command("predict", output=tmp_path / "new" / "out.txt", **flags)
    assert result.status == 0
    assert (tmp_path / "new" / "out.txt").read_text() == "\nblue\n\n\n\nblue\n"
    assert all(f"q.jsonl, line {line}:" in result.err for line in (1, 3, 4, 5))
    command("predict", output=tmp_path / "out.jsonl", **flags)
    records = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [record["error"] is None for record in records] == [0, 1, 0, 0, 0, 1]
    assert (records[1]["confidence"] > 0.5, records[1]["unknown_words"]) == (True, [])


def test_a_failed_predict_leaves_the_old_output(command, tmp_path):
    output = tmp_path / "out.txt"
    output.write_text("earlier answers")
    questions = write_lines(tmp_path / "q.jsonl", [{"question": CUBE, "image_index": 9}] * 3)
    result = command("predict", questions=questions, scenes=SCENES, output=output)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert output.read_text() == "earlier answers"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.txt", "q.jsonl"]
    result = command("predict", questions=questions, scenes=SCENES, output=questions)
    assert "would be overwritten" in result.err


def test_outputs_inside_a_question_folder_never_replace_or_join_the_questions(command, tmp_path):
    questions = write_lines(tmp_path / "q.jsonl", [*QUESTIONS.read_text().splitlines(), "{"])
    flags = {"questions": tmp_path, "scenes": SCENES}
    assert "would be overwritten" in command("evaluate", report=questions, **flags).err
    for _ in range(2):
        assert command("predict", output=tmp_path / "predicted.jsonl", **flags).status == 0
        assert command("evaluate", report=tmp_path / "r.json", **flags).status == 0
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["count"], report["accuracy"]) == (6, 5 / 6)


def test_generate_then_evaluate(command, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        result = command(
            "generate", task="closure", output_dir=tmp_path / name, count=210, seed=seed
        )
        assert result.status == 0
    a, b, c = ((tmp_path / name / "questions/or_mat_val.json").read_text() for name in "abc")
    assert a == b != c
    scenes = tmp_path / "a/scenes/CLEVR_val_scenes.json"
    graphs = SceneFile(scenes)
    for question in read_questions(tmp_path / "a", with_programs=True):
        assert execute(question.program, graphs.scene(question.image_index)) == question.answer
    assert "exists already" in command("generate", task="closure", output_dir=tmp_path / "a").err

    result = command(
        "evaluate", questions=tmp_path / "a", scenes=scenes, report=tmp_path / "r.json"
    )
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["count"], tuple(report["by_group"])) == (210, CLOSURE_TEMPLATES)
    assert report["accuracy"] > 0.95
    assert all(name in result.out for name in ("or_mat_spa", "exist", "Accuracy:"))


@pytest.mark.parametrize(
    ("questions", "count", "least"),
    [("clevr/questions/CLEVR_val_questions.json", 1000, 0.993), ("closure", 2097, 0.975)],
)
def test_the_bundled_model_on_real_questions(command, real_data, tmp_path, questions, count, least):
    scenes = real_data / "clevr/scenes/CLEVR_val_scenes.json"
    command("evaluate", questions=real_data / questions, scenes=scenes, report=tmp_path / "r.json")
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["count"] == count
    assert report["accuracy"] >= least


WITHOUT_TENSORFLOW = """
import contextlib, io, json, runpy, sys
sys.modules["tensorflow"] = sys.modules["keras"] = None  # Importing either now fails.
for line in sys.stdin:
    sys.argv, status = json.loads(line), 0
    out, err = (io.TextIOWrapper(io.BytesIO()) for _ in range(2))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            runpy.run_module("glt_tf." + sys.argv[0], run_name="__main__")
        except SystemExit as stop:
            status = stop.code
        except Exception as error:
            status = repr(error)
    print(json.dumps([status, *(file.seek(0) or file.read() for file in (out, err))]), flush=True)
"""


@pytest.fixture(scope="module")
def without_tensorflow():
    """Runs one command after another in a process that has no TensorFlow."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", WITHOUT_TENSORFLOW], cwd=CHECKOUT, **pipes
    ) as child:

        def run(*arguments):
            print(json.dumps(arguments), file=child.stdin, flush=True)
            return subprocess.CompletedProcess(arguments, *json.loads(child.stdout.readline()))

        yield run


@pytest.mark.parametrize(
    "name", ["train", "predict", "evaluate", "ask", "generate", "report", "export"]
)
def test_help_needs_no_tensorflow(without_tensorflow, name):
    result = without_tensorflow(name, "--help")
    assert (result.returncode, result.stderr) == (0, "")
    assert f"python -m glt_tf.{name}" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "--sed=1"], "'sed'"),
        (["train", "--flagfile=configs/nope.flags"], "nope.flags: no such file"),
        (["train", "--model_dir={}", "--data_dir=nowhere"], "nowhere: no such folder"),
        (["train", "--model_dir={}", "--batch_size=0"], "batch_size is 0"),
        (["train", "--model_dir={}", "--backend=kernel", "--mixed_precision"], "float32"),
        (["predict", f"--scenes={SCENES}", "--questions=nope.json", "--output={}"], "nope.json"),
        (["evaluate", f"--questions={QUESTIONS}"], "--scenes"),
        (["evaluate", f"--questions={QUESTIONS}", f"--scenes={QUESTIONS}"], "holds no scenes"),
        (["ask", f"--scenes={SCENES}", "--image_index=7", "--question=x"], "image_index 7"),
        (["ask", f"--scenes={SCENES}", "--image_index=0", "--question="], "empty"),
        (["ask", "--model=nope"], "nope: neither"),
        (["ask", "--question=2 + 13"], "single digits"),
        (["ask", "--question=How many cubes?"], "exactly one of"),
        (["ask", "--story=nope.txt", "--question=Who?"], "nope.txt: no such file"),
        (
            ["ask", f"--story={QUESTIONS}", "--model=clevr", "--question=x"],
            "not a model for stories",
        ),
        (["train", "--model_dir={}", "--task=babi"], "does not suit the task"),
        (["train", "--flagfile=configs/babi.flags", "--model_dir={}"], "--data_dir"),
        (["train", "--flagfile=configs/few_shot.flags", "--model_dir={}"], "--mix_questions"),
        (["train", "--model_dir={}", "--modules=VISUAL,OR"], "modules must be"),
        (["generate", "--task=ibabi", "--ratio=2", "--output_dir={}"], "ratio is 2"),
        (
            ["generate", "--task=clevr", "--numbers=3", "--output_dir={}"],
            "is for --task=arithmetic",
        ),
        (["report", "--runs=nowhere"], "nowhere: no such folder"),
        (["generate", "clevr"], "unexpected argument"),
    ],
)
def test_a_mistake_is_one_line_and_needs_no_tensorflow(
    without_tensorflow, tmp_path, arguments, message
):
    result = without_tensorflow(*(a.format(tmp_path / "out") for a in arguments))
    assert (result.returncode, result.stderr.count("\n")) == (2, 1), result.stderr
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_flag_files_may_be_utf16_and_later_flags_win(command, tmp_path):
    flags = tmp_path / "mine.flags"
    flags.write_text(f"# mine\n\n--count=3\n--output_dir={tmp_path}\n", "utf-16", newline="\r\n")
    assert command("generate", f"--flagfile={flags}", count=5).status == 0
    assert len(list(read_questions(tmp_path))) == 5


@pytest.mark.parametrize("path", sorted(CHECKOUT.glob("configs/*.flags")), ids=lambda p: p.stem)
def test_every_flag_file_parses_from_any_folder(command, tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    program, flags = (
        "train",
        {"data_dir": "nowhere", "pictured_scenes": "", "pictured_features": ""},
    )
    if path.name.startswith("detector"):
        program = "object_detection.train"
        flags = {"annotations" if path.stem == "detector_own" else "images": "nowhere"}
    result = command(program, f"--flagfile=configs/{path.name}", **flags)
    assert re.fullmatch(
        r"error: (nowhere: no such (folder|file)|.* does not read --data_dir)\n", result.err
    )

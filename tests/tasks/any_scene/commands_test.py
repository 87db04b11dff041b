"""Labelled scenes through the commands, training and a real server."""

import json
import subprocess
import sys

import pytest
import requests
from PIL import Image

import glt_tf
from glt_tf.tasks.any_scene import training_data
from glt_tf.tasks.any_scene.task import AnyScene
from serving import Client
from tests.serving.other_models_test import assert_same
from tests.serving.servers import NAME, Server
from tests.support import CHECKOUT, PICTURE, write_json, write_lines
from tests.tasks.any_scene.scenes import MARINA, crowd

ROWS = [
    {"scene": "marina", "question": "Count the geese.", "answer": 2, "type": "count"},
    {"scene": 7, "question": "How many crates are red?", "answer": 33, "type": "count"},
    {"scene": "marina", "question": "What is the tug boat's flag?", "answer": "malta"},
    {"scene": "marina", "question": "What does the tug boat weigh?", "expected": "decline"},
    {"scene": "lost", "question": "Count the geese.", "answer": 2},
]


@pytest.fixture
def files(tmp_path):
    scenes = {"scenes": [MARINA | {"id": "marina"}, crowd(100) | {"id": 7}]}
    return {
        "scenes": write_json(tmp_path / "scenes.json", scenes),
        "questions": write_lines(tmp_path / "questions.jsonl", ROWS),
    }


def test_the_readme_shows_what_ask_prints(command, tmp_path):
    scene, readme = CHECKOUT / "examples" / "kitchen.json", (CHECKOUT / "README.md").read_text()
    question = readme.split('--question="')[1].split('"')[0]
    result = command("ask", scenes=scene, question=question, html=tmp_path / "why.html")
    assert scene.read_text() in readme
    assert result.out.split("\n\nObjects")[0].split("\n", 1)[1] in readme
    assert ">carrying</text>" in (tmp_path / "why.html").read_text()


def test_the_page_has_the_picture_and_keeps_labels_as_text(command, tmp_path):
    Image.new("RGB", (40, 30)).save(tmp_path / "room.png")
    objects = [{"name": "<script>cup", "box": [1, 2, 9, 9]}]
    for extra in ({"image": "room.png"}, {}):
        scenes = write_json(tmp_path / "scene.json", {"objects": objects} | extra)
        command("ask", scenes=scenes, question="Count the things.", html=tmp_path / "why.html")
        page = (tmp_path / "why.html").read_text()
        assert ("data:image" in page) == bool(extra)
        assert "&lt;script&gt;cup" in page and "<script>cup" not in page


def test_predict_writes_a_line_for_every_row_and_evaluate_scores_them(command, files, tmp_path):
    result = command("predict", output=tmp_path / "out.txt", **files)
    assert (tmp_path / "out.txt").read_text() == "2\n33\nMalta\nunknown\n\n"
    assert 'has no scenes for the id "lost"' in result.err and 'about "weigh"' in result.err
    command("evaluate", report=tmp_path / "report.json", **files)
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["by_type"]["count"] == {"accuracy": 1, "count": 2}
    assert (report["decline_accuracy"], report["overall_accuracy"]) == (1, 0.8)


def test_a_glossary_beside_the_scenes_is_used(command, files, tmp_path):
    write_json(tmp_path / "glossary.json", {"kinds": {"bird": ["goose"]}})
    flags = {"scenes": files["scenes"], "scene": "marina", "question": "Count the birds."}
    assert json.loads(command("ask", "--json", **flags).out)["answer"] == "2"


def test_everyday_questions_about_a_picture_reach_the_model_that_knows_their_words(command):
    result = command("ask", "--json", image=PICTURE, question="Count the things that aren't balls.")
    assert json.loads(result.out)["answer"] == "3"
    result = command("ask", "--json", image=PICTURE, question="Is there a giraffe?")
    assert json.loads(result.out)["answer"] == "no"


def test_fine_tuning_learns_a_users_word(command, files, tmp_path, monkeypatch):
    monkeypatch.setattr(training_data, "BLOCK_SIZE", 256)
    counts = {"geese": 2, "vessels": 3, "tug boats": 1, "piers": 2, "things": 9, "sailors": 2}
    rows = [
        {"scene": "marina", "question": f"Reckon the {noun}.", "answer": count}
        for noun, count in counts.items()
    ]
    write_lines(files["questions"], rows * 3)
    flags = {"model_dir": tmp_path / "run", "max_examples": 640, "batch_size": 16}
    flags |= {"validation_size": 20, "learning_rate": 0.004, "average_decay": 0, "own_share": 0.7}
    result = command("train", "--flagfile=configs/any_scene_tune.flags", **flags, **files)
    assert result.status == 0, result.err
    old, new = (
        glt_tf.load(name).answer("Reckon the yachts.", MARINA, trees=False, ask_back=False)
        for name in ("any_scene", tmp_path / "run")
    )
    assert (old.answer != "2", new.answer) == (True, "2")


def test_a_server_gives_the_local_answers(command, export_of, files, tmp_path):
    rows = [
        ("What flag does the yacht have?", MARINA, None),
        ("What flag does the yacht have?", MARINA, "the blue one"),
        ("What colr is the green goose?", MARINA, None),
        ("What is the capital of France?", MARINA, None),
        ("List the weights of the red crates.", crowd(150), None),
        ("", MARINA, None),
    ]
    asked = list(map(list, zip(*rows, strict=True)))
    local = glt_tf.load("any_scene").answer(*asked, trees=False)
    assert local[4].answer == ", ".join(map(str, range(3, 150, 3)))
    faulty = AnyScene().sample_request(None)
    faulty["edges"][0] = 9
    with Server(export_of("any_scene")) as server:
        for target in server.targets.values():
            with Client(target, NAME) as client:
                assert_same(client.answer(*asked), local)
        with Client(server.targets["grpc"], NAME) as client:
            assert list(map(bool, client.predict(faulty)["error"])) == [True, False]
        by_hand = (CHECKOUT / "examples" / "any_scene_request.json").read_bytes()
        url = f"{server.targets['rest']}/v1/models/{NAME}:predict"
        outputs = requests.post(url, data=by_hand).json()["outputs"]
        assert (outputs["reading"], outputs["number"]) == (["sum"], [pytest.approx(0.7)])
        flags = {"target": server.targets["rest"], "model_name": NAME, "output": tmp_path / "out"}
        without_tensorflow = (
            "import runpy, sys; sys.modules.update(tensorflow=None, scipy=None, keras=None); "
            "runpy.run_module('serving.client', run_name='__main__')"
        )
        arguments = [f"--{name}={value}" for name, value in (flags | files).items()]
        subprocess.run([sys.executable, "-c", without_tensorflow, *arguments], check=True)
    assert (tmp_path / "out").read_text() == "2\n33\nMalta\nunknown\n\n"

import json
import shutil
import sys
from pathlib import Path

import pytest
import requests
import tensorflow as tf

import glt_tf
import serving
from glt_tf.data.task import TASKS
from glt_tf.models.saved import ModelSpec, find_model
from tests.serving.servers import NAME, Server

PLUGIN = Path(__file__).with_name("toy_task.py")


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A user's folder with the plugin in it. What that registers is forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(TASKS, "_added", {})
    monkeypatch.setattr(sys, "path", list(sys.path))
    shutil.copy(PLUGIN, tmp_path)
    yield tmp_path
    sys.modules.pop("toy_task", None)


def test_a_task_from_outside_trains_answers_asks_back_and_is_served(command, here):
    recipe = {"max_examples": 640, "batch_size": 16, "learning_rate": 0.01, "warmup_steps": 1}
    recipe |= {"average_decay": 0, "hidden_size": 8, "backend": "graph", "asks_back": True}
    own = {"plugins": "toy_task", "task": "first_word"}
    assert command("train", model_dir="run", toy_words="tea,milk,jam", **own, **recipe).status == 0
    assert glt_tf.load("run").answer("jam tea").answer == "jam"
    assert glt_tf.load("run").answer("it tea").clarification == "What is it?"
    assert not any("toy_task" in path.read_text() for path in here.glob("run/*.json"))

    assert command("generate", output_dir=here, count=4, **own).status == 0
    model = {"model": "run", "plugins": "toy_task.py"}
    scored = command("evaluate", questions="toy.txt", backend="graph", **model)
    assert "Accuracy: 100.00% on 4 questions" in scored.out
    assert "Answer: milk" in command("ask", question="milk jam", **model).out
    assert "Answer: jam" in command("ask", question="it milk", feedback="jam", **model).out
    assert command("export", export_dir="export", **model).status == 0
    with Server(here / "export", f"--plugins={PLUGIN}") as server:
        with serving.Client(server.targets["grpc"], NAME) as client:
            asked, replied = client.answer(["it tea"] * 2, feedback=[None, "milk"])
            assert client.answer("chai jam").answer == "tea"
        assert (asked.clarification, replied.answer) == ("What is it?", "milk")
        body = {"question": "it tea", "feedback": "jam"}
        assert requests.post(f"{server.url}:ask", json=body).json()["answer"] == "jam"
    served = tf.saved_model.load("export/1").signatures["serving_default"]
    assert served(question=tf.constant(["tea jam"]))["answer"].numpy().tolist() == [b"tea"]

    TASKS._added.clear()
    result = command("ask", model="run", question="milk jam")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "the task 'toy' is not registered" in result.err


@pytest.mark.parametrize(
    ("model", "task"), [("clevr", "clevr"), ("arithmetic", "arithmetic"), ("ibabi", "stories")]
)
def test_a_description_without_a_task_gets_one(tmp_path, model, task):
    spec = ModelSpec.read(find_model(model))
    spec.save(tmp_path)
    stored = json.loads((tmp_path / "model.json").read_text())
    assert (spec.task_name, stored["task"], stored["format_version"]) == (task, task, 1)
    assert ModelSpec.read(tmp_path) == spec

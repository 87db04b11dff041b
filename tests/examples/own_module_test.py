"""The module in `examples/`, by the commands and as a library, up to a served model."""

import json
import runpy
import subprocess
import sys

import numpy as np
import pytest

import glt_tf
from serving.local.servable import Servable
from tests.support import CHECKOUT, QUESTIONS, SCENES, example_inputs, example_scenes

EXAMPLES = CHECKOUT / "examples"


def nodes(tree):
    return [tree, *(node for child in tree["children"] for node in nodes(child))]


def test_the_commands_train_name_and_export_it(command, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    run, question = tmp_path / "run", "What color is the small cube?"
    flags = {"plugins": "difference", "questions": QUESTIONS, "scenes": SCENES, "hidden_size": 20}
    flags |= {"modules": "SKIP,INTERSECTION,UNION,VISUAL,DIFFERENCE", "max_examples": 256}
    trained = command("train", "--flagfile=configs/closure.flags", model_dir=run, **flags)
    assert (trained.status, trained.err.count("does not know the layer Difference")) == (0, 1)

    favoured = glt_tf.load(run).model
    favoured.mixture.bias.assign([0, 0, 0, 0, 9])
    favoured.save_weights(run / "model.weights.h5")
    about = {"model": run, "scenes": SCENES, "image_index": 0, "question": question}
    asked = command("ask", "--json", plugins="difference", html=tmp_path / "why.html", **about)
    local = json.loads(asked.out)
    assert local["tree"]["module"] == "DIFFERENCE"
    pair = next(node for node in nodes(local["tree"]) if len(node["text"].split()) == 2)
    left, right = (np.array(child["denotation"]) for child in pair["children"])
    np.testing.assert_allclose(pair["denotation"], left * (1 - right), atol=5e-3)
    assert ">difference 100%<" in (tmp_path / "why.html").read_text()

    without = [sys.executable, "-m", "glt_tf.ask", *(f"--{k}={v}" for k, v in about.items())]
    refused = subprocess.run(without, cwd=CHECKOUT, capture_output=True, text=True)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "'DIFFERENCE' is not registered" in refused.stderr

    options = {"plugins": "difference", "model": run, "export_dir": tmp_path / "export"}
    assert command("export", "--nofrom_image", **options).status == 0
    served = Servable(tmp_path / "export" / "1").run("explain", example_inputs([question]))
    assert served["confidence"][0] == pytest.approx(local["confidence"], abs=1e-4)
    assert served["modules"][0, served["module_weights"][0, 1, 0].argmax()] == b"DIFFERENCE"


@pytest.mark.slow
def test_the_example_fits_evaluates_and_serves_it(tmp_path, monkeypatch, capfd):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.chdir(CHECKOUT)
    runpy.run_path(str(EXAMPLES / "own_module.py"))["main"](tmp_path, steps=40)
    said = dict(line.split(": ", 1) for line in capfd.readouterr().out.splitlines() if ": " in line)
    assert said["Served answer"] == said["Local answer"]
    assert said["Accuracy on the example questions"].endswith("%")

    model = glt_tf.load(tmp_path / "model")
    answer = model.answer("Is there a cube?", example_scenes()[0])
    assert answer.answer in ("yes", "no")  # It has learned something.
    assert "<pre>cube" in answer._repr_html_()

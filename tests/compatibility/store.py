"""Stores small runs and files, with their answers. Run it in a release's checkout, only once.

    PYTHONPATH=. python PATH/store.py PATH/release_X_Y

It writes `stored.tar.xz` and `answers.json`. `stored_test.py` asks the same of later releases.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import keras
import numpy as np

import glt_tf
from glt_tf.data.picture_folder import ImageFolder
from glt_tf.layers.answer_head import AnswerHead
from glt_tf.layers.composition import Composition
from glt_tf.layers.grounding import Grounding
from glt_tf.layers.module_mixture import ModuleMixture
from glt_tf.layers.modules.visual import Visual
from glt_tf.models.config import GLTConfig, TransformerConfig
from glt_tf.tasks.clevr.features import FeatureFile
from glt_tf.tasks.stories.config import CANConfig
from glt_tf.training import run_folder
from glt_tf.training.run import train
from glt_tf.training.settings import DataSettings, TrainSettings
from object_detection.clevr.extraction import FeatureExtraction
from object_detection.detector import Detector

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
ROWS = [json.loads(line) for line in (EXAMPLES / "questions.jsonl").read_text().splitlines()]
QUESTIONS = [row["question"] for row in ROWS]
FEATURE_KINDS = ("scene_graph", "region_features")

STOPPED_AT, STEPS = 4, 8
# Large steps, so that every weight leaves its initial value.
RECIPE = TrainSettings(
    max_examples=4 * STEPS,
    batch_size=4,
    validate_every=STOPPED_AT,
    learning_rate=0.01,
    warmup_steps=0,
    average_decay=0.5,
    keep_best_from=1.0,
)
_SMALL = {"hidden_size": 20, "head_size": 8}
_FILES = DataSettings(
    questions=str(EXAMPLES / "questions.jsonl"), scenes=str(EXAMPLES / "scenes.json")
)
_CONTEXT = {"span_encoder": "bilstm", "contextual_inputs": True, "scene_context": True}
RUNS = {
    "default": (GLTConfig(**_SMALL), _FILES),
    "two_modules": (GLTConfig(**_SMALL, modules=("VISUAL", "SKIP"), visual_anchor="left"), _FILES),
    "context": (GLTConfig(8, head_size=8, **_CONTEXT), _FILES),
    "ungrounded": (GLTConfig(**_SMALL), DataSettings(task="arithmetic", validation_size=8)),
    "transformer": (TransformerConfig(8, 1, 2), _FILES),
    "can": (CANConfig(6, 1), DataSettings(task="ibabi", ibabi_problems=20, validation_size=8)),
}


def run(name, folder):
    config, data = RUNS[name]
    return train(folder, config, RECIPE, data)


def run_answers(name, folder):
    model = glt_tf.load(folder)
    if name == "can":
        story = (EXAMPLES / "story.txt").read_text()
        return _listed(model.answer(["Where is he?", "Where is Mary?"], story, ask_back=False))
    if name == "ungrounded":
        return _listed(model.answer(["2 + 3 * 4", "7", "1 * 9 + 5 * 2"]))
    scenes = json.loads((EXAMPLES / "scenes.json").read_text())["scenes"]
    requests = map(glt_tf.Request, QUESTIONS, [scenes[row["image_index"]] for row in ROWS])
    return _listed(model.respond(requests, trees=True))  # It keeps a declined question's guess.


def feature_answers(path):
    scenes = [FeatureFile(path).objects(row["image_index"]) for row in ROWS]
    return _listed(glt_tf.load("clevr").answer(QUESTIONS, scenes))


def extract_features(path, kind):
    return FeatureExtraction(Detector(), ImageFolder(EXAMPLES / "images"), path, kind).run()


def keras_logits(name, path):
    """Of a `.keras` file, on fixed inputs."""
    model, rng = keras.saving.load_model(path), np.random.default_rng(0)
    tokens = np.array([[[2, 5, 3, 4, 6], [4, 2, 3, 0, 0]], [[6, 3, 5, 0, 0], [0] * 5]], np.int32)
    counts = np.array([2, 1], np.int32)
    if name == "own":
        inputs = [rng.random((2, *x.shape[1:]), np.float32) for x in model.inputs]
    elif name == "can":
        inputs = tokens[:, :1], tokens, counts
    elif name == "ungrounded":
        inputs = tokens[:, :1], np.zeros((2, 1, 0), np.float32), 0 * counts
    else:
        inputs = tokens, rng.random((2, 3, 17), np.float32), counts + 1
    return np.asarray(model(inputs), float).reshape(2, -1)[:, :12].round(6).tolist()


def _listed(answers):
    def brackets(node):
        inside = " ".join(map(brackets, node.children))
        return f"({node.module} {inside})" if node.children else node.text

    return [[a.answer, a.confidence, a.tree and brackets(a.tree)] for a in answers]


def _own_model():
    """What a user might build from the layers: one step of a chart, over two words."""
    words, objects, previous = keras.Input((2, 20)), keras.Input((3, 20)), keras.Input((3,))
    grounded = Grounding()(words, objects, previous)
    left, right = grounded[:, :1], grounded[:, 1:]
    span, _ = Composition("gelu", 3)(words[:, None, :1], words[:, None, 1:], width=2)
    root, _ = ModuleMixture()(span, left, right, Visual()(span, left, right, objects))
    logits = AnswerHead(5, 8)(span[:, 0], keras.ops.concatenate([root, grounded], 1), objects)
    model, rng = keras.Model([words, objects, previous], logits), np.random.default_rng(0)
    model.set_weights([w + rng.normal(0, 0.15, w.shape) for w in model.get_weights()])
    return model


def _store_run(name, folder):
    save = run_folder.save_checkpoint

    def save_and_copy(finished, progress, arrays):
        save(finished, progress, arrays)
        if progress.step == STOPPED_AT:
            shutil.copytree(finished, folder / "unfinished")

    with mock.patch.object(run_folder, "save_checkpoint", save_and_copy):
        run(name, folder / "finished")
    for logs in folder.glob("*/logs"):  # Their names hold the machine's.
        shutil.rmtree(logs)
    glt_tf.load(folder / "finished").model.save(folder / "model.keras")


def main(release):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name in RUNS:
            _store_run(name, folder / name)
        (folder / "own").mkdir()
        _own_model().save(folder / "own" / "model.keras")
        for kind in FEATURE_KINDS:
            extract_features(folder / f"{kind}.h5", kind)
        answers = {f"{name} run": run_answers(name, folder / name / "finished") for name in RUNS}
        for name in (*RUNS, "own"):
            answers[f"{name} logits"] = keras_logits(name, folder / name / "model.keras")
        answers["features"] = feature_answers(folder / "scene_graph.h5")
        shutil.make_archive(str(release.resolve() / "stored"), "xztar", folder)
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in answers.items())
    (release / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

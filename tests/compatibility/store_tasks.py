"""Stores a tuned `any_scene`, an open CAN and three exports, with their answers.

    PYTHONPATH=. python PATH/store_tasks.py PATH/release_NAME

Run it in a release's checkout, only once. It writes `tasks.tar.xz` and `tasks.json`, and
`stored_tasks_test.py` asks the same of later releases.
"""

import contextlib
import json
import runpy
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import requests

import glt_tf
import serving
from glt_tf.training import run_folder
from tests.serving.servers import Server

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
KITCHEN = json.loads((EXAMPLES / "kitchen.json").read_text())
SCENE = json.loads((EXAMPLES / "scenes.json").read_text())["scenes"][0]
STORY = (EXAMPLES / "story.txt").read_text()

STOPPED_AT, STEPS = 4, 8
_RECIPE = (
    f"--max_examples={4 * STEPS} --batch_size=4 --validate_every={STOPPED_AT} --validation_size=8"
    " --learning_rate=0.001 --warmup_steps=0 --average_decay=0.5 --keep_best_from=1"
)
RUNS = {
    "any_scene": "--task=any_scene --init_from=any_scene --backend=graph --curriculum_start=0"
    " --questions=questions.jsonl --scenes=scenes.json",
    "open_can": "--task=any_story --architecture=open_can --hidden_size=8 --hops=1 --muon"
    " --word_vectors=vectors.txt",
}
EXPORTS = (*RUNS, "clevr_humans")

# Each is a question, what it is about, and a reply. "Onsite" is a word that tuning adds.
ASKED = {
    "any_scene": [
        ("What color is the mug on the wooden tray?", KITCHEN, None),
        ("Which is heavier, the kettle or the blue mug?", KITCHEN, None),
        ("How many mugs are onsite?", KITCHEN, None),
        ("What color is the mug?", KITCHEN, None),
        ("What color is the mug?", KITCHEN, "m2"),
    ],
    "open_can": [
        ("Where is Mary?", STORY, None),
        ("Where is he?", STORY, "John"),
        ("Who has the parcel?", (EXAMPLES / "errand.txt").read_text(), None),
    ],
    "clevr_humans": [
        ("How many cubes are left of the sphre?", SCENE, None),
        ("What is the capital of France?", SCENE, None),
        ("What is the brown ball made of?", SCENE, None),
        ("What color is the cube?", SCENE, None),
        ("What color is the cube?", SCENE, "the small one"),
    ],
}
_SHEET = (np.random.default_rng(0).random((1, 6, 115)) < 0.1).astype(np.float32)
TENSORS = {
    "any_scene": {"words": [["how many", "<name>"] + [""] * 46], "sheet": _SHEET, "num_rows": [6]},
    "open_can": {"story": [STORY], "question": ["Where is Mary?"], "feedback": [""]},
    "clevr_humans": {
        "question": ["What color is the cube?"],
        "objects": np.float32([[[0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0]]]),
        "num_objects": [1],
    },
}


def glt(command, *flags):
    with mock.patch.object(sys, "argv", ["glt", command, *flags]):
        runpy.run_module("glt_tf", run_name="__main__")


def run(name, folder, inputs):
    """`inputs` is the folder that holds the files which `RUNS` names."""
    with contextlib.chdir(inputs):
        glt("train", f"--model_dir={folder}", *RUNS[name].split(), *_RECIPE.split())


def answers(name, model):
    """Of a local model or a client."""
    return [_kept(model.answer(*asked).to_dict()) for asked in ASKED[name]]


def serve(folder):
    """Each export, and as `bare_NAME` the same without its copy of the model."""
    configs = []
    for name in EXPORTS:
        export, bare = folder / name / "export", folder / name / "bare_export"
        shutil.copytree(export, bare, ignore=shutil.ignore_patterns("model"))
        configs += [f'config {{ name: "{name}" base_path: "{export}" }}']
        configs += [f'config {{ name: "bare_{name}" base_path: "{bare}" }}']
    (folder / "models.config").write_text(f"model_config_list {{ {' '.join(configs)} }}")
    return Server(None, f"--model_config_file={folder / 'models.config'}")


def through_client(name, server):
    with serving.Client(server.targets["grpc"], name) as client:
        return answers(name, client)


def through_signature(name, server):
    """The first number or text of each output."""
    with serving.Client(server.targets["rest"], name) as client:
        outputs = client.predict(TENSORS[name])
    first = {key: tensor.ravel().tolist()[0] for key, tensor in sorted(outputs.items())}
    return [{key: x.decode() if isinstance(x, bytes) else x for key, x in first.items()}]


def through_ask(name, server, prefix=""):
    url, found = f"{server.targets['rest']}/v1/models/{prefix}{name}:ask", []
    for question, about, reply in ASKED[name]:
        kind = "story" if isinstance(about, str) else "scene"
        body = {"question": question, kind: about} | ({"feedback": reply} if reply else {})
        response = requests.post(url, json=body)
        assert response.ok, response.text
        found.append(_kept(response.json()))
    return found


def through_bare_ask(name, server):
    return through_ask(name, server, "bare_")


ROUTES = {
    "client": through_client,
    "signature": through_signature,
    "ask": through_ask,
    "bare_ask": through_bare_ask,
}


def _kept(answer):
    """What does not depend on the wording of a message."""

    def brackets(node):
        inside = " ".join(map(brackets, node["children"]))
        return f"({node['module']} {inside})" if inside else node["text"]

    kept = {key: answer[key] for key in ("answer", "confidence", "missing", "error")}
    return kept | {
        "candidates": " ".join(map(str, answer["candidates"])),
        "asks": bool(answer["clarification"]),
        "declines": bool(answer["declined"]),
        "tree": answer["tree"] and brackets(answer["tree"]),
    }


def _write_inputs(folder):
    folder.mkdir()
    scenes = [{"id": f"kitchen {number}", **KITCHEN} for number in range(10)]
    (folder / "scenes.json").write_text(json.dumps({"scenes": scenes}))
    taught = {"How many mugs are onsite?": 2, "What color is the kettle?": "red"}
    rows = [
        {"scene": scene["id"], "question": question, "answer": answer}
        for scene in scenes
        for question, answer in taught.items()
    ]
    (folder / "questions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    text = "where is who has went to the office garden hallway parcel bakery"
    words = text.split()
    vectors = np.random.default_rng(0).normal(size=(len(words), 8)).round(2)
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(words, vectors, strict=True))
    (folder / "vectors.txt").write_text("\n".join(lines) + "\n")


def _store_run(name, folder, inputs):
    save = run_folder.save_checkpoint

    def save_and_copy(finished, progress, arrays):
        save(finished, progress, arrays)
        if progress.step == STOPPED_AT:
            shutil.copytree(finished, folder / "unfinished")

    with mock.patch.object(run_folder, "save_checkpoint", save_and_copy):
        run(name, folder / "finished", inputs)
    for logs in folder.glob("*/logs"):  # Their names hold the machine's.
        shutil.rmtree(logs)
    glt_tf.load(folder / "finished").model.save(folder / "model.keras")


def main(release):
    release.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        folder, found = Path(temporary), {}
        _write_inputs(folder / "inputs")
        for name in RUNS:
            _store_run(name, folder / name, folder / "inputs")
            found[f"{name} run"] = answers(name, glt_tf.load(folder / name / "finished"))
        for name in EXPORTS:
            model = folder / name / "finished" if name in RUNS else name
            export = folder / name / "export"
            glt("export", f"--model={model}", f"--export_dir={export}", "--nofrom_image")
        # The highest preset looks back far enough to store each model's copies once.
        with tarfile.open(release / "tasks.tar.xz", "w:xz", preset=9) as archive:
            archive.add(folder, ".")
        with serve(folder) as server:
            for route, ask in ROUTES.items():
                found |= {f"{name} {route}": ask(name, server) for name in EXPORTS}
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in found.items())
    (release / "tasks.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

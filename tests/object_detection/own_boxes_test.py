"""From a COCO file to answers, through every command."""

import json
import shutil

import numpy as np
from PIL import Image, ImageDraw

from glt_tf.exporting.settings import ExportSettings
from glt_tf.exporting.versions import MODEL_FOLDER
from glt_tf.exporting.writer import export
from serving.local.asked import Asked
from serving.local.asking import Asker
from serving.local.servable import Servable
from tests.support import PICTURE, write_json, write_lines

COLORS = {"RBC": "red", "Platelets": "blue"}


def draw_cells(folder, count):
    """Tall pictures of two kinds of disc, the first with none."""
    rng, stored = np.random.default_rng(0), {"images": [], "annotations": []}
    folder.mkdir()
    for index in range(count):
        image = Image.new("RGB", (96, 128), "white")
        for cell in rng.permutation(12)[: min(index, 4)].tolist():
            x, y, name = cell % 3 * 32 + 4, cell // 3 * 32 + 4, list(COLORS)[rng.integers(2)]
            ImageDraw.Draw(image).ellipse((x, y, x + 24, y + 24), COLORS[name])
            stored["annotations"].append(
                {"image_id": index, "category_id": name, "bbox": [x, y, 24, 24]}
            )
        image.save(folder / f"{index}.png")
        stored["images"].append({"id": index, "file_name": f"{index}.png"})
    return stored | {"categories": [{"id": name, "name": name} for name in COLORS]}


def test_a_detector_learns_a_users_classes_and_any_scene_answers(command, tmp_path):
    images, run = tmp_path / "images", tmp_path / "run"
    stored = draw_cells(images, 24)
    data = {"annotations": write_json(tmp_path / "boxes.json", stored), "images": images}
    flags = {
        "resnet": 10,
        "image_height": 128,
        "max_level": 5,
        "backbone_level": 4,
        "filters": 16,
        "head_size": 32,
        "batch_size": 2,
    }
    result = command(
        "object_detection.train",
        model_dir=run,
        steps=160,
        validation_images=2,
        learning_rate=2e-3,
        **flags | data,
    )
    assert result.status == 0 and "no box" in result.err and "mAP" in result.out, result.err
    report, drawn = tmp_path / "report.json", tmp_path / "drawn"
    command("object_detection.evaluate", detector=run, report=report, draw=drawn, **data)
    assert json.loads(report.read_text())["map_50"] > 0.8 and len(list(drawn.iterdir())) == 24

    write_json(run / "glossary.json", {"synonyms": {"RBC": ["erythrocyte"]}})
    names = [x["category_id"] for x in stored["annotations"] if x["image_id"] == 9]
    texts = [
        f"How many {x} are there?" for x in ("RBCs", "red blood cells", "erythrocytes", "platelets")
    ]
    rows = [{"question": text, "image": "9.png"} for text in texts]
    output, scenes = tmp_path / "answers.txt", tmp_path / "scenes.json"
    asking = {"questions": write_lines(tmp_path / "q.jsonl", rows), "output": output}
    assert (
        command("object_detection.extract", detector=run, images=images, output=scenes).status == 0
    )
    for source in ({"images": images, "detector": run}, {"scenes": scenes}):
        assert command("predict", **asking | source).status == 0
        assert output.read_text().split() == [str(names.count("RBC"))] * 3 + [
            str(names.count("Platelets"))
        ]

    page = tmp_path / "why.html"
    foreign = command("ask", "--json", detector=run, image=PICTURE, question=texts[0], html=page)
    assert (
        "unlike those" in json.loads(foreign.out)["declined"] and "unlike those" in page.read_text()
    )
    assert (
        "any_scene"
        in command("ask", model="clevr", detector=run, image=PICTURE, question="Why?").err
    )

    served = Servable(export("any_scene", tmp_path / "export", ExportSettings(detector=str(run))))
    asked = Asked(texts[2], image=(images / "9.png").read_bytes())
    local = Asker.of_export(served).ask(asked)
    shutil.rmtree(served.folder / MODEL_FOLDER)
    remote = Asker.of_export(served).ask(asked)
    assert (
        (remote["answer"], remote["warnings"])
        == (local["answer"], [])
        == (str(names.count("RBC")), [])
    )

"""Writes generated scenes and questions as CLEVR's JSON files, in flat memory."""

import contextlib
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import tqdm

from glt_tf.core.files import json_list, refuse_existing
from glt_tf.tasks.clevr import programs, world
from glt_tf.tasks.clevr.generator.families import CLEVR_FAMILIES, CLOSURE_FAMILIES
from glt_tf.tasks.clevr.generator.questions import QuestionGenerator, Sample
from glt_tf.tasks.clevr.generator.scenes import SceneBatch, sample_scenes
from glt_tf.tasks.clevr.questions import AMBIGUOUS_TEMPLATE, CLOSURE_TEMPLATES
from glt_tf.tasks.clevr.scenes import Scene

QUESTIONS_PER_SCENE = 10  # as in CLEVR
_CHUNK = 20_000


def write_data_set(folder: Path, task: str, split: str, count: int, seed: int) -> list[Path]:
    """Writes `count` questions of `task` ("clevr" or "closure"), and returns the files made."""
    closure = task == "closure"
    stems = {name: f"{name}_{split}" for name in CLOSURE_TEMPLATES}
    stems = stems if closure else {"": f"CLEVR_{split}_questions"}
    paths = {name: folder / "questions" / f"{stem}.json" for name, stem in stems.items()}
    scenes_path = folder / "scenes" / f"CLEVR_{split}_scenes.json"
    refuse_existing([scenes_path, *paths.values()])

    generator = QuestionGenerator(CLOSURE_FAMILIES if closure else CLEVR_FAMILIES)
    # Tasks and splits never share scenes, even under one seed.
    rng = np.random.default_rng([seed, zlib.crc32(f"{task} {split}".encode())])
    info = {"split": split, "generator": "glt_tf", "seed": seed}
    with contextlib.ExitStack() as stack:
        scene_list = stack.enter_context(json_list(scenes_path, "scenes", info))
        lists = {n: stack.enter_context(json_list(p, "questions", info)) for n, p in paths.items()}
        bar = stack.enter_context(tqdm.tqdm(total=count, unit=" questions", delay=2, disable=None))
        for start in range(0, count, _CHUNK):
            size = min(_CHUNK, count - start)
            scenes = sample_scenes(rng, size // QUESTIONS_PER_SCENE)
            samples = generator.sample(rng, scenes, size)
            rows = [(sample, row) for sample in samples for row in range(len(sample.answers))]
            rows.sort(key=lambda pair: pair[0].choices.scene[pair[1]])
            images: dict[int, dict[str, Any]] = {}
            for sample, row in rows:
                scene = sample.choices.scene[row]
                if scene not in images:
                    name = f"CLEVR_generated_{split}_{scene_list.count:06d}.png"
                    images[scene] = {
                        "split": split,
                        "image_index": scene_list.count,
                        "image_filename": name,
                    }
                    scene_list.add(images[scene] | scenes.record(scene))
                target = lists[sample.family.name if closure else ""]
                record = _question_record(generator, scenes, sample, row, closure)
                target.add({"question_index": target.count, **images[scene], **record})
                bar.update()
    return [scenes_path, *paths.values()]


def _question_record(
    generator: QuestionGenerator, scenes: SceneBatch, sample: Sample, row: int, closure: bool
) -> dict[str, Any]:
    program = sample.program(row)
    record = {
        "question": generator.wording.text(sample.words[row]),
        "answer": world.ANSWERS[sample.answers[row]],
        "closure_group" if closure else "question_family": sample.family.name,
        "question_family_index": generator.families.index(sample.family),
        "program": [
            {"function": function, "inputs": inputs, "value_inputs": values}
            for function, inputs, values in program
        ],
    }
    if sample.family.name == AMBIGUOUS_TEMPLATE:
        scene = Scene.from_record(scenes.record(sample.choices.scene[row]))
        record["alternative_answer"] = programs.execute(programs.second_reading(program), scene)
    return record

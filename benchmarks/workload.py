"""The questions that the benchmarks run on, and a model for them."""

import functools
import json
import random
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from glt_tf.core.reading import open_text
from glt_tf.data.batch import Examples
from glt_tf.data.tokenizer import Vocabulary, pad_tokens
from glt_tf.models.config import GLTConfig
from glt_tf.models.saved import ModelSpec
from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.generator.scenes import sample_scenes
from glt_tf.tasks.clevr.scenes import SceneFile

TEXTS = "clevr/question_texts.txt"
_CLEVR = "clevr/questions/CLEVR_val_questions.json"
# For each kind of input, its questions, each with what it is about.
Asked = dict[str, list[dict[str, Any]]]
_CRATES = (
    "How many red crates are on a pallet next to a green drum?",
    "What color is the heaviest crate?",
    "Is there a drum that is not on a pallet and weighs more than 400?",
    "How many things are the same color as the lightest drum?",
)
_PEOPLE = "Mary", "John", "Sandra", "Daniel"
_PLACES = "garden", "kitchen", "office", "hallway", "bedroom"


def read_texts(path: Path, count: int) -> list[str]:
    """The first `count` questions of a file with one on each line."""
    with open_text(path) as lines:
        return [line for line in map(str.strip, lines) if line][:count]


def make_examples(
    texts: Sequence[str], vocabulary: Vocabulary | None = None
) -> tuple[Examples, Vocabulary]:
    """Gives each question a random scene of 3 to 10 objects and a random answer."""
    words = re.findall(r"\w+", " ".join(texts).lower())
    vocabulary = vocabulary or Vocabulary.build(words, world.ANSWERS)
    rng = np.random.default_rng(0)
    scenes = sample_scenes(rng, len(texts))
    matrix = scenes.matrix()
    examples = Examples(
        pad_tokens([vocabulary.encode(text).sentences for text in texts]),
        np.arange(len(texts)),
        rng.integers(len(world.ANSWERS), size=len(texts)),
        lambda rows: (matrix[rows], scenes.counts[rows]),
    )
    return examples, vocabulary


def make_model(vocabulary: Vocabulary, config: GLTConfig | int) -> Any:
    """Untrained, which is the kernel's worst case. An int stands for that hidden size."""
    import keras

    keras.utils.set_random_seed(0)
    config = GLTConfig(config) if isinstance(config, int) else config
    return ModelSpec(config, vocabulary, SceneFile.kind, SceneFile.size).build()


def about_clevr(data: Path, pattern: str) -> list[dict[str, Any]]:
    """The questions in these files, each with its scene."""
    scenes = json.loads((data / "clevr/scenes/CLEVR_val_scenes.json").read_text())["scenes"]
    rows = (
        x for path in sorted(data.glob(pattern)) for x in json.loads(path.read_text())["questions"]
    )
    return [{"question": x["question"], "scene": scenes[x["image_index"]]} for x in rows]


def _clevr(data: Path) -> Asked:
    return {"CLEVR": about_clevr(data, _CLEVR), "CLOSURE": about_clevr(data, "closure/*.json")}


def _any_scene(data: Path) -> Asked:
    rng, count = random.Random(0), 1000
    objects = [
        {
            "name": ("crate", "pallet", "drum")[index % 3],
            "attributes": {"color": rng.choice(["red", "green"]), "weight": rng.randrange(900)},
        }
        for index in range(count)
    ]
    relations = [
        {"subject": index, "name": name, "object": rng.randrange(count)}
        for index in range(count)
        for name in ("on", "next to")
    ]
    scene = {"objects": objects, "relations": relations}
    large = [{"question": text, "scene": scene} for text in _CRATES * 16]
    return {"CLEVR": about_clevr(data, _CLEVR), "1,000 objects": large}


def _stories(sizes: dict[int, int], data: Path) -> Asked:
    """`sizes` has the number of stories of each length. Each gets a question for each person."""
    rng, asked = random.Random(0), Asked()
    for length, count in sizes.items():
        asked[f"{length} sentences"] = rows = []
        for _ in range(count):
            told = (
                f"{rng.choice(_PEOPLE)} went to the {rng.choice(_PLACES)}." for _ in range(length)
            )
            story = " ".join(told)
            rows += [{"question": f"Where is {name}?", "story": story} for name in _PEOPLE]
    return asked


def _arithmetic(data: Path) -> Asked:
    rng = random.Random(0)

    def expression(numbers: int) -> dict[str, Any]:
        terms = (f"{rng.randrange(10)}{rng.choice('+*')}" for _ in range(numbers))
        return {"question": "".join(terms)[:-1]}

    sizes = (8, 2048), (30, 128)
    return {f"{size} numbers": [expression(size) for _ in range(count)] for size, count in sizes}


def _photos(data: Path) -> Asked:
    lines = read_texts(data / "photos/test_questions.jsonl", 64)
    rows = [
        (x["question"], data / "photos/images" / x["image_filename"])
        for x in map(json.loads, lines)
    ]
    return {"Pictures already seen": [{"question": x, "image": str(y.resolve())} for x, y in rows]}


ASKED: dict[str, Callable[[Path], Asked]] = {
    "clevr": _clevr,
    "any_scene": _any_scene,
    "any_story": functools.partial(_stories, {10: 128, 100: 16}),
    "babi": functools.partial(_stories, {10: 512, 100: 64}),
    "arithmetic": _arithmetic,
    "photos": _photos,
}


def write_asked(rows: list[dict[str, Any]], folder: Path) -> list[str]:
    """Returns the file that holds the rows, and then the flags that give them to `predict`."""
    folder.mkdir()
    (folder / "asked.json").write_text(json.dumps(rows))
    options = [str(folder / "asked.json"), f"--questions={folder / 'questions.jsonl'}"]
    lines, scenes = [dict(row) for row in rows], dict[int, dict]()
    for line in lines:
        if scene := line.pop("scene", None):
            own = scenes.setdefault(id(scene), scene | {"image_index": len(scenes)})
            line["image_index"] = own["image_index"]
        if image := line.pop("image", None):
            line["image_filename"] = Path(image).name
            options[2:] = [f"--images={Path(image).parent}"]
    if scenes:
        (folder / "scenes.json").write_text(json.dumps({"scenes": list(scenes.values())}))
        options.append(f"--scenes={folder / 'scenes.json'}")
    (folder / "questions.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return options

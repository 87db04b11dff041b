"""Small models, batches and files that several test files use."""

import contextlib
import json
from pathlib import Path

import h5py
import keras
import numpy as np
import tensorflow as tf
from PIL import Image, ImageDraw, ImageOps

from glt_tf.data.batch import Batch
from glt_tf.data.objects import stack
from glt_tf.data.tokenizer import pad_tokens
from glt_tf.models.config import GLTConfig
from glt_tf.models.glt import GLT
from glt_tf.tasks.clevr.scenes import Scene

CHECKOUT = Path(__file__).resolve().parent.parent
SCENES = CHECKOUT / "examples" / "scenes.json"
PICTURE = CHECKOUT / "examples" / "images" / "scene_0.png"  # of the first scene
QUESTIONS = CHECKOUT / "examples" / "questions.jsonl"

WORDS, ANSWERS, OBJECT_SIZE = 12, 5, 7
# 20 is no multiple of a SIMD width. One size for all keeps the kernel to one compilation.
SMALL = GLTConfig(20, head_size=16, position_size=2, has_split_prior=True, head_compares=True)
LIKE_THE_PAPER = GLTConfig(20, "gelu", 3, 2, 16, "tanh", head_counts=False)


@contextlib.contextmanager
def eagerly(wanted=True):
    """Tracing the loop's gradient takes many times longer than running a small batch."""
    tf.config.run_functions_eagerly(wanted)
    try:
        yield
    finally:
        tf.config.run_functions_eagerly(False)


def random_model(config=SMALL, seed=0, object_size=OBJECT_SIZE):
    keras.utils.set_random_seed(seed)
    return shaken(GLT(config, WORDS, ANSWERS, object_size), seed)


def shaken(model, seed=0):
    """Every weight differs from its initial value, so that a swapped or unused one shows."""
    rng = np.random.default_rng(seed)
    for weight in model.weights:
        weight.assign(weight + rng.normal(0, 0.15, weight.shape).astype(np.float32))
    return model


def random_batch(lengths, counts, seed=0):
    """`lengths` lists each question's sentence lengths. Padded objects hold junk."""
    rng = np.random.default_rng(seed)
    tokens = pad_tokens([[rng.integers(1, WORDS, n) for n in question] for question in lengths])
    objects = rng.normal(0, 0.4, (len(counts), max(1, *counts), OBJECT_SIZE)).astype(np.float32)
    answers = rng.integers(ANSWERS, size=len(counts), dtype=np.int32)
    return Batch(tokens, objects, np.array(counts, np.int32)), answers


def house():
    """A picture that is not CLEVR's."""
    image = Image.new("RGB", (480, 320), "skyblue")
    ImageDraw.Draw(image).rectangle((140, 140, 340, 320), "firebrick")
    ImageDraw.Draw(image).polygon([(120, 140), (240, 40), (360, 140)], "sienna")
    return image


def example_scenes():
    return json.loads(SCENES.read_text())["scenes"]


def write_json(path, value):
    path.write_text(json.dumps(value))
    return path


def write_lines(path, records):
    path.write_text("".join(f"{r if isinstance(r, str) else json.dumps(r)}\n" for r in records))
    return path


def write_features(path, counts, size=2048, slots=10):
    """A feature file in the paper's layout."""
    rng = np.random.default_rng(0)
    present = (np.arange(slots) < np.array(counts)[:, None])[..., None]
    with h5py.File(path, "w") as file:
        file["features"] = rng.random((len(counts), slots, size), np.float32) * present
        file["boxes"] = rng.random((len(counts), slots, 6), np.float32) * present
    return path


def example_inputs(questions, scenes=None):
    """A request about the example scenes, taken in turn."""
    scenes = scenes or [Scene.from_record(scene).objects() for scene in example_scenes()]
    objects, counts = stack([scenes[i % len(scenes)] for i in range(len(questions))])
    texts = [text.encode() if isinstance(text, str) else text for text in questions]
    return {"question": np.array(texts, object), "objects": objects, "num_objects": counts}


def picture_forms(folder):
    """`PICTURE` as people save it. Returns the files that lose nothing, and those that do."""
    folder.mkdir(exist_ok=True)
    image = Image.open(PICTURE).convert("RGB")
    image.convert("RGBA").save(folder / "rgba.png")
    image.save(folder / "misnamed.JPG", "PNG")
    deep = tf.io.encode_png(np.asarray(image).astype(np.uint16) * 257).numpy()
    (folder / "deep.png").write_bytes(deep)
    # EXIF's orientations 2 to 8, each with the change that it undoes.
    changes = ["FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_90"]
    for orientation, change in enumerate([*changes, "TRANSVERSE", "ROTATE_270"], 2):
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif[0x0112] = orientation
        turned = image.transpose(Image.Transpose[change])
        turned.save(folder / f"turned{orientation}.png", exif=exif)
    lossless = sorted(folder.iterdir())
    turned.save(folder / "phone.jpg", exif=exif, quality=90)
    image.save(folder / "progressive.jpeg", progressive=True)
    image.convert("CMYK").save(folder / "cmyk.jpg")
    image.quantize(256).save(folder / "palette.png")
    image.resize((1920, 1280)).save(folder / "large.png")
    image.resize((300, 200)).save(folder / "small.png")
    ImageOps.expand(image.convert("RGBA"), (0, 20), (255, 0, 0, 0)).save(folder / "margin.png")
    image.convert("L").save(folder / "grey.png")
    image.convert("LA").save(folder / "grey_alpha.png")
    Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * 257).save(
        folder / "grey16.png"
    )
    return lossless, sorted(set(folder.iterdir()) - set(lossless))


def assert_same_gradients(model, actual, expected, tolerance=2e-4):
    """Variable by variable, so that a small one cannot hide behind a large one."""
    variables = model.trainable_variables
    cuts = np.cumsum([np.prod(variable.shape) for variable in variables])[:-1]
    pairs = zip(np.split(actual.numpy(), cuts), np.split(expected.numpy(), cuts), strict=True)
    for variable, (got, wanted) in zip(variables, pairs, strict=True):
        slack = tolerance * np.abs(wanted).max() + 2e-6
        np.testing.assert_allclose(got, wanted, atol=slack, rtol=0, err_msg=variable.path)

"""Small models, batches and files that several test files use."""

import json
from pathlib import Path

import h5py
import keras
import numpy as np

from glt_tf.data.batch import Batch
from glt_tf.data.tokenizer import pad_tokens
from glt_tf.models.config import GLTConfig
from glt_tf.models.glt import GLT

CHECKOUT = Path(__file__).resolve().parent.parent
SCENES = CHECKOUT / "examples" / "scenes.json"
QUESTIONS = CHECKOUT / "examples" / "questions.jsonl"

WORDS, ANSWERS, OBJECT_SIZE = 12, 5, 7
# 20 is no multiple of a SIMD width. One size for all keeps the kernel to one compilation.
SMALL = GLTConfig(hidden_size=20, head_size=16)
LIKE_THE_PAPER = GLTConfig(20, "gelu", 3, 2, 16, "tanh", head_counts=False)


def random_model(config=SMALL, seed=0):
    """Every weight differs from its initial value, so that a swapped or unused one shows."""
    keras.utils.set_random_seed(seed)
    model = GLT(config, WORDS, ANSWERS, OBJECT_SIZE)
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

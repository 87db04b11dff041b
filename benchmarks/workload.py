"""The questions that the benchmarks run on, and a model for them."""

import re
from collections.abc import Sequence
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

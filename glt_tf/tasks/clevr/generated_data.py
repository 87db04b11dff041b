"""An endless supply of generated questions about generated scenes."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from glt_tf.data import training_data
from glt_tf.data.batch import Examples
from glt_tf.data.objects import SCENE_GRAPH
from glt_tf.data.scope import Ranges
from glt_tf.data.sources import ObjectSource
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.training_data import VALIDATION_SEED, TrainingData
from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.generator.everyday import about_many, about_one
from glt_tf.tasks.clevr.generator.everyday.words import LEXICON
from glt_tf.tasks.clevr.generator.examples import QUESTIONS_PER_SCENE, as_examples, spoken_words
from glt_tf.tasks.clevr.generator.families import CLEVR_FAMILIES
from glt_tf.tasks.clevr.generator.questions import QuestionGenerator
from glt_tf.tasks.clevr.generator.scenes import sample_scenes
from glt_tf.tasks.clevr.scenes import SceneFile

# Generating a question costs a quarter as much as training on it, so each is used three times.
BLOCK_PASSES = 3
_LONGEST_GENERATED = 26
_CLEVR_WEIGHT = 0.6  # of each of its families among the everyday ones: three tenths in all
_VALUES, _CORNER = SceneFile.size - 2, 1.42  # One-hot attributes, and a place within a square.
_GRAPHS = Ranges(
    most_objects=world.MAX_SCENE_OBJECTS,
    lowest=(*[0.0] * _VALUES, -_CORNER, -_CORNER),
    highest=(*[1.0] * _VALUES, _CORNER, _CORNER),
)


def everyday_generator() -> QuestionGenerator:
    """CLEVR's families and the everyday ones together, all in everyday words."""
    clevr = (dataclasses.replace(family, weight=_CLEVR_WEIGHT) for family in CLEVR_FAMILIES)
    return QuestionGenerator([*clevr, *about_one.families(), *about_many.families()], LEXICON)


def generated_data(
    vocabulary: Vocabulary, validation_size: int, seed: int, everyday: bool = False
) -> TrainingData:
    """An endless supply from CLEVR's 90 families, and with `everyday` of what people ask too.

    `vocabulary` is extended as needed.
    """
    generator = everyday_generator() if everyday else QuestionGenerator(CLEVR_FAMILIES)
    vocabulary = vocabulary.extended(spoken_words(generator.wording), world.ANSWERS)

    def make(entropy: Sequence[int], count: int) -> Examples:
        rng = np.random.default_rng(entropy)
        scenes = sample_scenes(rng, count // QUESTIONS_PER_SCENE)
        samples = generator.sample(rng, scenes, count)
        return as_examples(samples, scenes, generator.wording, vocabulary)

    return endless_data(
        vocabulary,
        SceneFile,
        lambda block: make((seed, block, 0), training_data.BLOCK_SIZE),
        make(VALIDATION_SEED, validation_size),
        "everyday" if everyday else "generated",
    )


def endless_data(
    vocabulary: Vocabulary,
    source: ObjectSource | type[SceneFile],
    make_block: Callable[[int], Examples],
    validation: Examples,
    fingerprint: str,
) -> TrainingData:
    """Blocks of generated questions, about objects like those of `source`."""
    longest = max(_LONGEST_GENERATED, int(validation.lengths.max()))
    return TrainingData(
        vocabulary,
        source.kind,
        source.size,
        make_block,
        BLOCK_PASSES,
        validation,
        longest,
        fingerprint,
        ranges=_GRAPHS if source.kind == SCENE_GRAPH else Ranges(0, world.MAX_SCENE_OBJECTS),
    )

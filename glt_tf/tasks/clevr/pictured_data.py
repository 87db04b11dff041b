"""Generated questions about given scenes, for a model that sees only those scenes' features.

The scene graphs serve to write questions and their answers. They never reach the model.
"""

import dataclasses
import functools
import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data import objects, training_data
from glt_tf.data.batch import Examples
from glt_tf.data.identity import Key
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.features import FeatureFile
from glt_tf.tasks.clevr.generated_data import endless_data
from glt_tf.tasks.clevr.generator.examples import QUESTIONS_PER_SCENE, as_examples, spoken_words
from glt_tf.tasks.clevr.generator.families import CLEVR_FAMILIES
from glt_tf.tasks.clevr.generator.questions import QuestionGenerator
from glt_tf.tasks.clevr.generator.scenes import MIN_SCENES, SLOTS, SceneBatch
from glt_tf.tasks.clevr.scenes import Scene, SceneFile

HELD_OUT = 0.1  # of each set's scenes
_CACHED_NUMBERS = 1 << 28
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class _Pictured:
    scene: Scene
    features: FeatureFile
    image: tuple[Key, str | None]
    weight: float


def pictured_data(
    vocabulary: Vocabulary, validation_size: int, seed: int, sets: Sequence[tuple[Path, Path]]
) -> TrainingData:
    """`sets` pairs scene files with feature files. Scenes without features are left out.

    Each set counts by the square root of its size, so that a small one is not lost in a large one.
    """
    digest = hashlib.sha256()
    items = [item for paths in sets for item in _read_set(*paths, digest)]
    first = items[0].features
    if any((item.features.size, item.features.kind) != (first.size, first.kind) for item in items):
        raise InputError("the feature files hold different kinds of objects")
    if len(items) < MIN_SCENES:
        raise InputError(f"{len(items)} scenes have features, and the generator needs {MIN_SCENES}")
    generator = QuestionGenerator(CLEVR_FAMILIES)
    vocabulary = vocabulary.extended(spoken_words(generator.wording), world.ANSWERS)
    order = np.random.default_rng(0).permutation(len(items))
    held_out, kept = np.split(order, [max(int(HELD_OUT * len(items)), MIN_SCENES // 3)])

    @functools.lru_cache(_CACHED_NUMBERS // (SLOTS * first.size))
    def read(index: int) -> objects.Objects:
        return items[index].features.objects(*items[index].image)

    def make(among: np.ndarray, entropy: Sequence[int], count: int) -> Examples:
        rng, weights = np.random.default_rng(entropy), np.array([items[i].weight for i in among])
        size = max(count // QUESTIONS_PER_SCENE, 10 * MIN_SCENES)
        chosen = rng.choice(among, size, p=weights / weights.sum())
        scenes = SceneBatch.of([items[index].scene for index in chosen])
        try:
            samples = generator.sample(rng, scenes, count)
        except ValueError as error:
            raise InputError(f"{error}; give more scenes, or more varied ones") from None
        return dataclasses.replace(
            as_examples(samples, scenes, generator.wording, vocabulary),
            read_scenes=lambda rows: objects.stack(list(map(read, chosen[rows].tolist()))),
        )

    return endless_data(
        vocabulary,
        first,
        lambda block: make(kept, (seed, block, 0), training_data.BLOCK_SIZE),
        make(held_out, training_data.VALIDATION_SEED, validation_size),
        digest.hexdigest()[:16],
    )


def _read_set(scenes_path: Path, features_path: Path, digest: "hashlib._Hash") -> list[_Pictured]:
    scenes, features, found = SceneFile(scenes_path), FeatureFile(features_path), []
    warnings: list[str] = []
    for image in scenes.images():
        try:
            scene, seen = scenes.scene(*image), features.objects(*image)
        except InputError:
            continue
        warnings += seen.warnings
        if len(scene) <= SLOTS:
            digest.update(scene.values.tobytes() + seen.matrix().round(3).tobytes())
            found.append((scene, image))
    if not found:
        raise InputError(f"{scenes_path}: no scene has its features in {features_path}")
    if warnings:
        _log.warning("%d scenes may have the wrong features. %s", len(warnings), warnings[0])
    return [_Pictured(scene, features, image, len(found) ** -0.5) for scene, image in found]

"""Some everyday families, against answers worked out object by object."""

import collections

import numpy as np
import pytest

from glt_tf.data.tokenizer import Vocabulary
from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.generated_data import everyday_generator, generated_data
from glt_tf.tasks.clevr.generator.scenes import sample_scenes
from glt_tf.tasks.clevr.scenes import Scene


def color(scene, index):
    return scene.attribute(index, "color")


def nearest(scene, fits):
    (anchor,) = fits[3]
    return min(
        fits[0] - {anchor}, key=lambda i: np.linalg.norm(scene.ground[i] - scene.ground[anchor])
    )


ORACLES = {
    "ask_left_color": lambda s, fits: color(s, min(fits[0], key=lambda i: s.ground[i, 0])),
    "ask_front_color": lambda s, fits: color(s, max(fits[0], key=lambda i: s.ground[i, 1])),
    "ask_nearest_color": lambda s, fits: color(s, nearest(s, fits)),
    "ask_not_shape_color": lambda s, fits: color(s, *(fits[0] - fits[3])),
    "count_not_material": lambda s, fits: str(len(fits[0] - fits[1])),
    "all_color": lambda s, fits: "yes" if fits[0] <= fits[1] else "no",
    "variety_color": lambda s, fits: str(len({color(s, i) for i in fits[0]})),
    "majority_color": lambda s, fits: collections.Counter(color(s, i) for i in fits[0]).most_common(
        1
    )[0][0],
}


@pytest.fixture(scope="module")
def generated():
    rng = np.random.default_rng(0)
    scenes = sample_scenes(rng, 300)
    return scenes, {s.family.name: s for s in everyday_generator().sample(rng, scenes, 12_000)}


@pytest.mark.parametrize("name", ORACLES)
def test_answers_are_right(generated, name):
    scenes, sample = generated[0], generated[1][name]
    assert len(set(sample.answers)) > 1
    for row, answer in enumerate(sample.answers):
        scene = Scene.from_record(scenes.record(sample.choices.scene[row]))
        fits = {
            slot: set(
                np.flatnonzero(((scene.values == wanted[row]) | (wanted[row] < 0)).all(axis=1))
            )
            for slot, wanted in sample.choices.filters.items()
        }
        assert ORACLES[name](scene, fits) == world.ANSWERS[answer]


def test_none_of_it_reaches_the_closure_recipe():
    words = generated_data(Vocabulary.build((), ()), 90, 0).vocabulary.words
    assert not {"not", "all", "between", "largest", "next", "gold", "item"} & set(words)

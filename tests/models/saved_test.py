import json
import shutil

import keras
import numpy as np
import pytest

import glt_tf
from glt_tf.core.errors import InputError
from glt_tf.models import saved
from tests.support import LIKE_THE_PAPER, random_batch, random_model, write_json


def test_keras_saves_and_loads_the_model(tmp_path):
    model, (batch, _) = random_model(LIKE_THE_PAPER), random_batch([[3, 2], [4]], [2, 3])
    model.save(tmp_path / "glt.keras")
    loaded = keras.saving.load_model(tmp_path / "glt.keras")
    np.testing.assert_array_equal(loaded(tuple(batch)), model(tuple(batch)))


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(saved.find_model("clevr"), tmp_path / "run")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format_version is 2"),
        ({"vocabulary": 3}, "damaged model description"),
        ({"object_size": 5}, "another model's"),
    ],
)
def test_a_changed_description_is_refused(folder, change, message):
    path = folder / "model.json"
    write_json(path, json.loads(path.read_text()) | change)
    with pytest.raises(InputError, match=message):
        glt_tf.load(folder)


def test_truncated_weights_are_refused(folder):
    path = folder / "model.weights.h5"
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"model\.weights\.h5: damaged"):
        glt_tf.load(folder)


def test_an_unknown_name_lists_the_bundled_models():
    with pytest.raises(InputError, match=r"clever: neither .*clevr"):
        glt_tf.load("clever")

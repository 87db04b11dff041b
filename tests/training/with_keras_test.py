import numpy as np
import pytest

import glt_tf
from glt_tf.training import metrics
from tests.support import QUESTIONS, SCENES, SMALL

FILES = glt_tf.DataSettings(questions=str(QUESTIONS), scenes=str(SCENES))


def test_the_sets_hold_the_datas_questions():
    data = glt_tf.load_data(FILES)
    ((inputs, answers),) = glt_tf.validation_set(data)
    batch, expected = data.validation.batch(slice(None))
    for found, wanted in zip((*inputs, answers), (*batch, expected), strict=True):
        np.testing.assert_array_equal(found, wanted)
    shortest = data.make_block(0).lengths.min()
    for (tokens, _, _), _ in glt_tf.training_set(data, 3, max_words=shortest).take(4):
        assert np.count_nonzero(tokens, axis=(1, 2)).tolist() == [shortest] * 3


def test_a_saved_model_loads_whole_and_replaces_nothing_else(tmp_path):
    data = glt_tf.load_data(FILES)
    model, (batch, answers) = glt_tf.build_model(SMALL, data), data.validation.batch(slice(None))
    for _ in range(2):
        loaded = glt_tf.load(glt_tf.save_model(model, data, tmp_path / "mine")).model
    assert metrics.score(loaded(batch).numpy(), answers) == metrics.score(
        model(batch).numpy(), answers
    )
    with pytest.raises(glt_tf.InputError, match="holds something else"):
        glt_tf.save_model(model, data, tmp_path)
    with pytest.raises(glt_tf.InputError, match="not built for this data"):
        glt_tf.save_model(glt_tf.load().model, data, tmp_path / "other")

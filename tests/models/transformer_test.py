import keras
import numpy as np

from glt_tf.models.backends import make_backend
from glt_tf.models.config import TransformerConfig
from glt_tf.models.transformer import Transformer
from tests.support import ANSWERS, OBJECT_SIZE, WORDS, random_batch, shaken


def test_padding_changes_nothing_but_word_order_and_objects_do(tmp_path):
    model = shaken(Transformer(TransformerConfig(8, 2, 2), WORDS, ANSWERS, OBJECT_SIZE))
    backend = make_backend(model)
    batch, _ = random_batch([[5], [3, 4], [1]], [2, 0, 6])
    batch.objects[np.arange(6) >= batch.num_objects[:, None]] = np.nan
    together = backend.logits(batch)
    for row, count in enumerate(batch.num_objects):
        alone = batch.take([row])._replace(objects=batch.objects[[row], : max(count, 1)])
        np.testing.assert_allclose(
            backend.logits(alone)[0], together[row], atol=1e-5, equal_nan=False
        )
    first = batch.take([0])
    for changed in ({"tokens": first.tokens[..., ::-1]}, {"objects": -first.objects}):
        assert np.abs(backend.logits(first._replace(**changed)) - together[0]).max() > 1e-3

    model.save(tmp_path / "model.keras")
    copy = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(copy(tuple(batch)), together, atol=1e-5)

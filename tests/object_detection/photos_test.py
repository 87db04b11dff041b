"""The pretrained towers, which these tests download, against the reference implementation."""

import shutil

import hypothesis
import hypothesis.strategies as st
import numpy as np
import tensorflow as tf
import tokenizers
from PIL import Image

from object_detection.photos import weights
from object_detection.photos.detector import PhotoDetector
from object_detection.photos.tokenizers import BytePairs, Unigram
from tests.support import PICTURE

# Recorded from transformers 5.27 on PyTorch, for these texts and patches.
TEXTS, PATCHES = ["cube", "red sphere", "xylophonist with 12 keys"], [0, 206, 227]
LOGITS = [[-5.8168, -6.26, -8.8243], [-0.6099, -3.5712, -6.7151], [-2.1244, -0.8018, -6.5456]]
CENTRES = [[0.0131, 0.0045], [0.5962, 0.3521], [0.4802, 0.3605]]
SIZES = [[0.0264, 0.0088], [0.0788, 0.1194], [0.128, 0.1945]]
LIKENESSES = [0.062005, 0.039067, -0.118114]


def test_the_towers_match_the_reference(photo_weights):
    def resized(side):
        return np.asarray(Image.open(PICTURE).convert("RGB").resize((side, side), Image.NEAREST))

    detector = PhotoDetector()
    owl, siglip = np.split(detector.text_towers.describe(TEXTS), [512], axis=1)
    boxes, vectors, biases = (x.numpy()[PATCHES] for x in detector.image_towers.owl(resized(768)))
    np.testing.assert_allclose(vectors @ owl.T + biases, LOGITS, atol=2e-3)
    low, high = boxes[:, [1, 0]], boxes[:, [3, 2]]
    np.testing.assert_allclose([(low + high) / 2, high - low], [CENTRES, SIZES], atol=2e-4)
    whole = detector.image_towers.siglip(resized(224), tf.constant([[0.0, 0, 1, 1]]))
    np.testing.assert_allclose(siglip @ whole.numpy()[0], LIKENESSES, atol=1e-4)


def test_the_tokenisers_match_the_librarys(photo_weights):
    owl, siglip = photo_weights
    pieces = tokenizers.Tokenizer.from_file(str(siglip / "tokenizer.json")).compile()
    spec = [tf.TensorSpec([], tf.string)]
    unigram = tf.function(Unigram(siglip), spec, autograph=False)

    @hypothesis.settings(max_examples=60)
    @hypothesis.given(
        st.lists(st.from_regex("[a-z0-9]{1,20}", fullmatch=True), min_size=1, max_size=4)
    )
    def check(words):
        text = " ".join(words)
        assert unigram(text).numpy().tolist() == list(pieces.encode(text, padding=None).ids)[:-1]

    check()
    recorded = [20023, 549, 745, 10099, 593, 272, 273, 1075, 27515, 2598]
    assert BytePairs(owl)(tf.constant("xylophonist with 12 crêpes")).numpy().tolist() == recorded


def test_fetch_fills_a_folder_and_says_the_size(photo_weights, command, tmp_path, monkeypatch):
    """Only the small files, as the rest would be copied in just the same way."""
    small = [x._replace(files=x.files[:-1]) for x in weights._SOURCES]
    monkeypatch.setattr(weights, "_SOURCES", small)
    for source, cached in zip(small, photo_weights, strict=True):  # so that it needs no network
        shutil.copytree(
            cached, tmp_path / source.name.split("/")[1], ignore=lambda *_: ["model.safetensors"]
        )
    result = command("object_detection.fetch", output_dir=tmp_path)
    assert not result.status and "1430 MB" in result.err
    assert result.out.split() == list(map(str, weights.find(tmp_path)))

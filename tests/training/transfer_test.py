"""Growing a trained model: mixed-in questions, word vectors and calibration."""

import re

import huggingface_hub
import numpy as np
import pytest
from scipy import special

import glt_tf
from glt_tf.core.errors import InputError
from glt_tf.data import training_data
from glt_tf.data.mixing import mix
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.word_vectors import read_word_vectors
from glt_tf.tasks.clevr.file_data import file_data
from glt_tf.tasks.clevr.generated_data import generated_data
from glt_tf.tasks.clevr.scenes import SceneFile
from glt_tf.training.calibration import fit_temperature
from tests.support import CHECKOUT, QUESTIONS, SCENES, example_scenes, write_lines

VECTORS = "4 3\nsphere 1 0 0\ncube 0 1 0\ncylinder 0 0 1\norb 0.9 0.1 0\n"


def test_mixed_in_questions_get_their_share_and_keep_their_scenes(monkeypatch):
    monkeypatch.setattr(training_data, "BLOCK_SIZE", 900)
    main = generated_data(Vocabulary.build((), ()), 90, 0)
    extra = file_data(main.vocabulary, 1, QUESTIONS, SceneFile(SCENES))
    block, few = mix(main, extra, 0.1).make_block(0), extra.make_block(0)
    assert len(block) == 1000

    def rows(examples, chosen):
        batch, answers = examples.batch(chosen)
        parts = zip(*batch, answers, strict=True)
        return [(t[t > 0].tobytes(), o[:n].tobytes(), a) for t, o, n, a in parts]

    mixed = rows(block, np.arange(1000))
    assert mixed[:900] == rows(main.make_block(0), np.arange(900))
    assert set(mixed[900:]) == set(rows(few, np.arange(len(few))))


def test_a_new_word_starts_as_its_neighbour_and_a_new_layer_as_nothing(command, tmp_path):
    (tmp_path / "glove.txt").write_text(VECTORS, "utf-16")
    rows = [{"question": "Is there a orb?", "image_index": 0, "answer": "yes"}] * 4
    flags = {"questions": write_lines(tmp_path / "q.jsonl", rows), "scenes": SCENES}
    flags |= {"init_from": "clevr", "word_vectors": tmp_path / "glove.txt", "learning_rate": 1e-9}
    result = command(
        "train", "--scene_context", model_dir=tmp_path / "run", max_examples=1, **flags
    )
    assert result.status == 0
    old, new, scene = glt_tf.load("clevr"), glt_tf.load(tmp_path / "run"), example_scenes()[0]
    for shape, word in (("sphere", "orb"), ("cube", "cube")):
        expected = old.answer(f"What color is the small {shape}?", scene)
        found = new.answer(f"What color is the small {word}?", scene)
        assert (found.answer, found.unknown_words) == (expected.answer, ())
        assert found.confidence == pytest.approx(expected.confidence, abs=1e-3)


def test_faulty_word_vectors_are_named(tmp_path):
    (tmp_path / "v.txt").write_text("cube 1 2\nsphere 1\n")
    with pytest.raises(InputError, match="line 2: not 2 finite numbers"):
        read_word_vectors(str(tmp_path / "v.txt"), ["cube", "sphere"])
    with pytest.raises(InputError, match="none of the model's words"):
        read_word_vectors(str(tmp_path / "v.txt"), ["cylinder"])


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 5))
    answers = rng.multinomial(1, special.softmax(logits, axis=1)).argmax(axis=1)
    assert fit_temperature(3 * logits, answers) == pytest.approx(3, rel=0.06)


def test_calibration_changes_confidence_and_no_answer(command, tmp_path):
    wrong = [{"question": "How many cubes?", "image_index": 0, "answer": "5"}] * 4
    flags = {"questions": write_lines(tmp_path / "q.jsonl", wrong), "scenes": SCENES}
    flags |= {"init_from": "clevr", "learning_rate": 1e-9, "max_examples": 1}
    assert command("train", "--calibrate", model_dir=tmp_path / "run", **flags).status == 0
    old, new = (
        glt_tf.load(m).answer("How many cubes?", example_scenes()[0])
        for m in ("clevr", tmp_path / "run")
    )
    assert (new.answer, new.confidence < old.confidence / 2) == (old.answer, True)


def pinned_vectors(recipe):
    """The flag file's source of word vectors, which must name a commit."""
    text = (CHECKOUT / "configs" / f"{recipe}.flags").read_text()
    source, name = re.search(r"--word_vectors=(\w+:(.+)@[0-9a-f]{40})\n", text).groups()
    try:
        huggingface_hub.hf_hub_download(name, "tokenizer.json")
    except Exception as error:
        pytest.skip(f"Hugging Face cannot be reached: {error}")
    return source


def test_word_vectors_come_from_the_revision_that_is_named():
    source = pinned_vectors("humans")
    assert read_word_vectors(source, ["cube"])["cube"].shape == (384,)
    with pytest.raises(InputError, match="could not be read from Hugging Face"):
        read_word_vectors(source[:-40] + "0" * 40, ["cube"])


def test_a_sentence_encoder_gives_rare_words_vectors_too():
    source = pinned_vectors("any_story")
    found = read_word_vectors(source, ["scullery", "kitchen", "oboe"])
    assert found["scullery"].shape == (384,)
    assert np.linalg.norm(found["oboe"]) == pytest.approx(1, abs=1e-4)
    alone = read_word_vectors(source, ["scullery"])
    np.testing.assert_allclose(alone["scullery"], found["scullery"], atol=1e-4)

"""Answering along one tree changes no answer, and never outlives the weights that it is for."""

import dataclasses

import numpy as np
import pytest

import glt_tf
from glt_tf.chart.parser import Parser
from glt_tf.data.batch import Batch
from glt_tf.data.objects import Objects, stack
from glt_tf.data.tokenizer import pad_tokens
from glt_tf.models import saved, shortcut
from glt_tf.models.backends import make_backend
from glt_tf.models.tree_backend import along_trees, make_answering, shortcut_of
from glt_tf.tasks.clevr.generator.examples import as_examples
from glt_tf.tasks.clevr.generator.families import CLEVR_FAMILIES, CLOSURE_FAMILIES
from glt_tf.tasks.clevr.generator.questions import QuestionGenerator
from glt_tf.tasks.clevr.generator.scenes import sample_scenes
from glt_tf.training import parsing
from serving.local.servable import Servable
from tests.support import example_inputs, example_scenes


def generated(families, count):
    rng, generator = np.random.default_rng(5), QuestionGenerator(families)
    scenes = sample_scenes(rng, count // 20)
    samples = generator.sample(rng, scenes, count)
    return as_examples(samples, scenes, generator.wording, glt_tf.load().spec.vocabulary)


def as_inputs(batch):
    words = glt_tf.load().spec.vocabulary.words
    texts = ["; ".join(" ".join(words[t] for t in x if t) for x in row) for row in batch.tokens]
    return example_inputs(
        texts, [Objects(x[:n], x[:n, :0]) for x, n in zip(*batch[1:], strict=True)]
    )


def as_texts(answers):
    return np.array(glt_tf.load().spec.vocabulary.answers, bytes)[answers].tolist()


@pytest.fixture
def model():
    return glt_tf.load().model


@pytest.mark.parametrize(("families", "sure"), [(CLEVR_FAMILIES, 0.95), (CLOSURE_FAMILIES, 0.9)])
def test_the_bundled_model_s_answers_hold(model, exported, families, sure):
    batch, backend = generated(families, 2000).batch(slice(None))[0], make_backend(model)
    whole = backend.logits(batch).argmax(axis=1)
    sureness = along_trees(model, backend, model.shortcut)(batch)[1]
    assert np.mean(sureness > model.shortcut.threshold(shortcut.PRUNE)) > sure
    found = make_answering(model, "auto")(batch).argmax(axis=1)
    assert np.count_nonzero(found != whole) <= 2
    served = Servable(exported / "1").run("serving_default", as_inputs(batch))["answer"]
    assert served.tolist() == as_texts(found)


def test_sentences_of_one_word(model, exported):
    answerer, servable = glt_tf.load(), Servable(exported / "1")
    backends = make_backend(model), make_backend(model, "graph")
    runs = [along_trees(model, backend, model.shortcut) for backend in backends]
    objects = answerer.objects(example_scenes()[0])
    for text in ("Is there a cube?", "There is a cube; red?", "Is there a?"):
        tokens = pad_tokens([answerer.spec.vocabulary.encode(text).sentences])
        batch = Batch(tokens, *stack([objects]))
        whole = backends[0].logits(batch)
        for run in runs:
            np.testing.assert_allclose(run(batch)[0], whole, atol=1e-3)
        served = servable.run("serving_default", example_inputs([text], [objects]))
        assert served["answer"].tolist() == as_texts(whole.argmax(axis=1))


def with_wrong_parser(model):
    """It is sure that every tree branches left."""
    parser = Parser(*map(np.zeros_like, model.shortcut.parser))
    parser.summaries[:] = parser.first_kernel[-32, 0] = parser.second_kernel[0, 0] = 1
    parser.scorer[0] = 5
    model.shortcut = dataclasses.replace(model.shortcut, parser=parser)
    return generated(CLEVR_FAMILIES, 200).batch(slice(None))[0]


def test_a_named_backend_and_prune_0_fill_the_whole_chart(model, tmp_path):
    batch = with_wrong_parser(model)
    whole = make_backend(model).logits(batch)
    assert (make_answering(model, "auto")(batch).argmax(axis=1) != whole.argmax(axis=1)).any()
    np.testing.assert_array_equal(make_answering(model, "kernel")(batch), whole)
    model.export(tmp_path / "1", from_image=False, prune=0)
    served = Servable(tmp_path / "1").run("serving_default", as_inputs(batch))["answer"]
    assert served.tolist() == as_texts(whole.argmax(axis=1))


def test_further_training_ends_the_shortcut_even_in_use(model):
    batch = with_wrong_parser(model)
    answering = make_answering(model, "auto")
    model.composition.bias.assign_add(np.full(64, 1e-4, np.float32))
    assert shortcut_of(model) is None
    np.testing.assert_allclose(answering(batch), make_backend(model).logits(batch), atol=1e-4)


def test_it_is_stored_with_the_weights(model, tmp_path):
    model.save(tmp_path / "clevr.keras")
    again = shortcut_of(glt_tf.load(tmp_path / "clevr.keras").model)
    np.testing.assert_equal(again.arrays(), model.shortcut.arrays())
    model.shortcut = None
    model.save(tmp_path / "plain.keras")
    assert glt_tf.load(tmp_path / "plain.keras").model.shortcut is None


def test_the_threshold_rises_until_few_enough_held_out_answers_change(model):
    tried = dataclasses.replace(model.shortcut, tried=1000, misses=np.array([0.99, 0.95, 0.2]))
    assert [tried.threshold(x) for x in (1e-4, 1e-3, 1e-2)] == [0.99, 0.95, 0.9]


def test_few_questions_or_a_chart_with_many_trees_get_no_parser(model):
    assert parsing.find_shortcut(model, generated(CLEVR_FAMILIES, 2000)) is None
    model.composition.split_scorer.assign(np.zeros(64))
    assert parsing.find_shortcut(model, generated(CLEVR_FAMILIES, 10_000)) is None


@pytest.mark.slow
def test_a_long_run_ends_with_a_parser_and_gets_one_when_run_again(tmp_path):
    settings = glt_tf.TrainSettings(
        init_from="clevr", max_examples=100_000, learning_rate=1e-5, curriculum_start=0
    )
    glt_tf.train_model(tmp_path, settings=settings)
    model = glt_tf.load(tmp_path).model
    assert shortcut_of(model)
    model.shortcut = None
    saved.save_weights(model, tmp_path)
    glt_tf.train_model(tmp_path, settings=settings)
    assert shortcut_of(glt_tf.load(tmp_path).model)

"""A tuned `any_scene`, an open CAN and exports from earlier releases. Never store them again."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import pytest

import glt_tf
from glt_tf.models.flat import flatten
from glt_tf.training import run_folder
from tests.compatibility import store_tasks as store
from tests.compatibility.releases import releases_with, unpack


class Release(NamedTuple):
    folder: Path
    answers: dict
    models: dict  # each finished run, loaded


@pytest.fixture(scope="module", params=releases_with("tasks.tar.xz"), ids=lambda path: path.name)
def release(request, tmp_path_factory):
    folder = unpack(request.param / "tasks.tar.xz", tmp_path_factory.mktemp("stored"))
    models = {name: glt_tf.load(folder / name / "finished") for name in store.RUNS}
    return Release(folder, json.loads((request.param / "tasks.json").read_text()), models)


@pytest.fixture(scope="module")
def server(release):
    with store.serve(release.folder) as running:
        yield running


def assert_same(found, expected, name=""):
    """A later release may add fields. A chart of `any_scene` runs behind today's reader."""
    for new, old in zip(found, expected, strict=True):
        if name == "any_scene" and "answer" in old:
            is_unknown = old["answer"] == "0"  # It counted by a word that the scene lacks.
            answer = None if is_unknown and new["declines"] else old["answer"]
            old = {"answer": answer, "asks": old["asks"]}
        close = {key: pytest.approx(x, rel=1e-3) for key, x in old.items() if isinstance(x, float)}
        assert {key: new[key] for key in old} == old | close


@pytest.mark.parametrize("name", store.RUNS)
def test_a_finished_run_answers_as_it_did(release, name):
    assert_same(store.answers(name, release.models[name]), release.answers[f"{name} run"], name)


@pytest.mark.parametrize("name", store.RUNS)
def test_a_keras_file_holds_the_same_model_as_its_run(release, name):
    opened = keras.saving.load_model(release.folder / name / "model.keras")
    model = release.models[name].model
    assert (type(opened), opened.config) == (type(model), model.config)
    for found, expected in zip(opened.get_weights(), model.get_weights(), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_a_checkpoint_of_any_scene_has_the_weights_that_its_run_stored(release):
    model = release.models["any_scene"].model
    _, state = run_folder.read_checkpoint(release.folder / "any_scene" / "finished")
    found = model.upgraded_checkpoint(state)["average"]
    np.testing.assert_array_equal(found, flatten(model.trainable_variables))


@pytest.mark.slow
def test_an_unfinished_run_of_any_scene_goes_on_to_its_end(release, tmp_path):
    folder = shutil.copytree(release.folder / "any_scene" / "unfinished", tmp_path / "run")
    store.run("any_scene", folder, release.folder / "inputs")
    assert run_folder.read_checkpoint(folder)[0].step == store.STEPS
    found = store.answers("any_scene", glt_tf.load(folder))
    assert_same(found, release.answers["any_scene run"], "any_scene")


@pytest.mark.slow
def test_an_unfinished_run_of_the_open_can_goes_on_to_its_end(release, tmp_path):
    """Its remaining steps take today's generated stories, so it ends near the unbroken run."""
    name = "open_can"
    folder = shutil.copytree(release.folder / name / "unfinished", tmp_path / "run")
    stopped, before = run_folder.read_checkpoint(folder)
    store.run(name, folder, release.folder / "inputs")
    resumed, after = run_folder.read_checkpoint(folder)
    unbroken, expected = run_folder.read_checkpoint(release.folder / name / "finished")
    assert (stopped.step, resumed.step) == (store.STOPPED_AT, store.STEPS)
    assert resumed.position == unbroken.position
    moved = np.linalg.norm(expected["weights"] - before["weights"])
    assert np.linalg.norm(expected["weights"] - after["weights"]) < moved


@pytest.mark.slow
@pytest.mark.parametrize("route", store.ROUTES)
@pytest.mark.parametrize("name", store.EXPORTS)
def test_an_export_is_served_as_it_was(release, server, name, route):
    call = store.ROUTES[route]
    if name == "any_scene" and call in (store.through_client, store.through_bare_ask):
        with pytest.raises((glt_tf.InputError, AssertionError), match="Export it again"):
            call(name, server)
        return
    assert_same(call(name, server), release.answers[f"{name} {route}"], name)

"""What earlier releases stored opens, resumes and answers as before. Never store it again."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from glt_tf.tasks.clevr.features import FeatureFile
from glt_tf.training import run_folder
from tests.compatibility import store
from tests.compatibility.releases import releases_with, unpack

RELEASES = releases_with("stored.tar.xz")


class Release(NamedTuple):
    folder: Path
    answers: dict


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.name)
def release(request, tmp_path_factory):
    folder = unpack(request.param / "stored.tar.xz", tmp_path_factory.mktemp("stored"))
    answers = json.loads((request.param / "answers.json").read_text())
    return Release(folder, answers)


def assert_same(found, expected):
    assert found == [[text, pytest.approx(p, rel=1e-3), tree] for text, p, tree in expected]


@pytest.mark.parametrize("name", store.RUNS)
def test_a_finished_run_answers_as_it_did(release, name):
    folder = release.folder / name / "finished"
    assert_same(store.run_answers(name, folder), release.answers[f"{name} run"])


@pytest.mark.parametrize("name", store.RUNS)
def test_an_unfinished_run_ends_as_the_unbroken_one_did(release, name, tmp_path):
    folder = shutil.copytree(release.folder / name / "unfinished", tmp_path / "run")
    unbroken = run_folder.read_checkpoint(release.folder / name / "finished")
    stopped, progress = run_folder.read_checkpoint(folder), store.run(name, folder)
    assert (stopped[0].step, progress.step) == (store.STOPPED_AT, store.STEPS)
    assert progress.position == unbroken[0].position
    before, after, expected = (
        arrays["weights"] for _, arrays in (stopped, run_folder.read_checkpoint(folder), unbroken)
    )
    assert np.abs(expected - before).max() > 0.01
    # Adam turns the rounding in a gradient of zero, as attention's key bias has, into small steps.
    np.testing.assert_allclose(after, expected, atol=1e-3)


@pytest.mark.parametrize("name", [*store.RUNS, "own"])
def test_a_keras_file_gives_the_same_logits(release, name):
    logits = store.keras_logits(name, release.folder / name / "model.keras")
    np.testing.assert_allclose(logits, release.answers[f"{name} logits"], atol=1e-4)


def test_a_feature_file_gives_the_same_answers(release):
    """The confidences and trees are the bundled model's, which a release may replace."""
    found = store.feature_answers(release.folder / "scene_graph.h5")
    assert [x[0] for x in found] == [x[0] for x in release.answers["features"]]


@pytest.mark.parametrize("kind", store.FEATURE_KINDS)
def test_a_feature_file_is_complete_and_is_what_extraction_writes_now(release, kind, tmp_path):
    paths = release.folder / f"{kind}.h5", tmp_path / "new.h5"
    assert all(store.extract_features(path, kind) for path in paths)
    old, new = map(FeatureFile, paths)
    assert old.kind == new.kind == kind
    np.testing.assert_allclose(old.objects(1).matrix(), new.objects(1).matrix(), atol=1e-3)

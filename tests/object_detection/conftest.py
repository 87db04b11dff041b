"""Fixtures that the detector's tests share."""

import functools

import pytest

import glt_tf
from glt_tf.models.saved import BUNDLED
from object_detection.detector import Detector

_build = Detector.outputs.func


@functools.cache
def _bundled(folder):
    detector = Detector(folder)  # It is kept, as its function refers to it weakly.
    return detector, _build(detector)


@pytest.fixture(autouse=True)
def shared_graphs(monkeypatch):
    """Each bundled detector's graph is built once for all commands, as that takes a second."""

    def outputs(self):
        return _bundled(self.folder)[1] if self.folder.parent == BUNDLED else _build(self)

    monkeypatch.setattr(Detector.outputs, "func", outputs)


@pytest.fixture(scope="session")
def model():
    return glt_tf.load()

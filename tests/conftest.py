"""Fixtures for the whole suite. docs/development.md describes the optional real data."""

import functools
import os
import runpy
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import filelock
import hypothesis
import pytest
from selenium import webdriver

import glt_tf
from glt_tf.core import runtime
from glt_tf.data.detector import NoWeightsError
from glt_tf.exporting.settings import ExportSettings
from glt_tf.exporting.writer import export
from object_detection.photos import weights

runtime.start_tensorflow()

COSTLY = ("chart", "exporting", "training", "serving", "examples", "object_detection", "tasks")
OFFLINE = ("background-networking", "component-update", "sync", "quic", "gpu")

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The costly folders come first, so that xdist's workers end together."""

    def rank(item):
        folder = item.path.relative_to(Path(__file__).parent).parts[0]
        return COSTLY.index(folder) if folder in COSTLY else len(COSTLY)

    items.sort(key=rank)


@pytest.fixture(scope="session")
def real_data():
    checkout = Path(__file__).resolve().parent.parent
    folder = Path(os.environ.get("GLT_TEST_DATA") or checkout.parent / "shared" / "data")
    if not (folder / "clevr").is_dir():
        pytest.skip("no real CLEVR data; set GLT_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def photo_weights():
    """The folders of OWL-ViT and SigLIP, which are downloaded once."""
    try:
        return weights.find(None)
    except NoWeightsError:
        pytest.skip("Hugging Face cannot be reached")


@pytest.fixture(scope="session")
def load():
    """`glt_tf.load`, with each model loaded and traced once. No test may change one."""
    return functools.cache(glt_tf.load)


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(monkeypatch, capfd):
    """Runs `python -m <name> --<flag>=<value> ...` in this process. "ask" is glt_tf.ask."""

    def run(name, *arguments, **flags):
        given = [f"--{flag}={value}" for flag, value in flags.items()]
        monkeypatch.setattr(sys, "argv", [name, *arguments, *given])
        module = name if "." in name else f"glt_tf.{name}"
        monkeypatch.delitem(sys.modules, module, raising=False)
        status = 0
        try:
            runpy.run_module(module, run_name="__main__")
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def export_of(tmp_path_factory):
    """From a bundled model's name to a base path with it as version 1, which no test may change.

    Each is exported once for all of xdist's workers. Only "clevr" takes pictures.
    """
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent

    def find(name, from_image=True):
        from_image &= name == "clevr"
        base = shared / f"export_of_{name}_{from_image}"
        with filelock.FileLock(f"{base}.lock"):
            if not (base / "1").exists():
                export(name, base, ExportSettings(from_image=from_image))
        return base

    return find


@pytest.fixture(scope="session")
def exported(export_of):
    return export_of("clevr")


@pytest.fixture(scope="session")
def light(export_of):
    """As `exported` without the detector, which takes most of a server's start."""
    return export_of("clevr", from_image=False)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = ["headless", "no-first-run", "window-size=1300,800", *(f"disable-{x}" for x in OFFLINE)]
    flags += [f"user-data-dir={tmp_path_factory.mktemp('profile')}"]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome

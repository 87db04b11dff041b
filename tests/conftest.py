"""Fixtures for the whole suite. docs/development.md describes the optional real data."""

import os
import runpy
import sys
from pathlib import Path
from typing import NamedTuple

import hypothesis
import pytest

from glt_tf.core import runtime
from glt_tf.exporting.writer import export

runtime.start_tensorflow()

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    checkout = Path(__file__).resolve().parent.parent
    folder = Path(os.environ.get("GLT_TEST_DATA") or checkout.parent / "shared" / "data")
    if not (folder / "clevr").is_dir():
        pytest.skip("no real CLEVR data; set GLT_TEST_DATA")
    return folder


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
def exported(tmp_path_factory):
    """A base path with the bundled model as version 1."""
    return export("clevr", tmp_path_factory.mktemp("export")).parent

"""Fixtures for the whole suite. docs/development.md describes the optional real data."""

import os
import runpy
import sys
from pathlib import Path
from typing import NamedTuple

import hypothesis
import pytest

from glt_tf import runtime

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
    """Runs `python -m glt_tf.<name> --<flag>=<value> ...` in this process."""

    def run(name, *arguments, **flags):
        given = [f"--{flag}={value}" for flag, value in flags.items()]
        monkeypatch.setattr(sys, "argv", [name, *arguments, *given])
        monkeypatch.delitem(sys.modules, f"glt_tf.{name}", raising=False)
        status = 0
        try:
            runpy.run_module(f"glt_tf.{name}", run_name="__main__")
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capfd.readouterr())

    return run

"""The import hook serves every way to reach an old path, and our own source needs none."""

import ast
import importlib
import pickle
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

from glt_tf.core import detection, errors, old_paths
from glt_tf.core.answer import Answer
from glt_tf.core.moves import MOVES
from glt_tf.data import picture_folder, pictures
from tests.compatibility.snapshot import source_files

CHECKOUT = Path(__file__).resolve().parents[2]
SOURCES = source_files(CHECKOUT)


def test_a_module_that_moved_whole_is_the_new_one():
    import glt_tf.errors
    from glt_tf import errors as by_name

    assert glt_tf.errors is by_name is errors
    assert errors.__spec__.name == "glt_tf.core.errors"


def test_a_module_that_was_split_has_the_names_of_every_part():
    from object_detection.images import ImageFolder, read_image

    assert (ImageFolder, read_image) == (picture_folder.ImageFolder, pictures.read_image)


def test_a_module_that_stayed_has_the_names_that_left_it():
    from object_detection.detector import BUNDLED_NAME

    assert BUNDLED_NAME is detection.BUNDLED_DETECTOR


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("glt_tf.errors", {"InputError"}),
        ("object_detection.images", {"ImageFolder", "read_image", "draw_boxes"}),
        ("object_detection.detector", {"Detector", "BUNDLED_NAME"}),
    ],
)
def test_a_star_imports_the_old_names(module, names):
    exec(f"from {module} import *", imported := {})
    assert names <= imported.keys()


def test_what_never_existed_is_still_missing():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("glt_tf.nothing")
    with pytest.raises(ImportError, match="nothing"):
        from object_detection.images import nothing  # noqa: F401


@pytest.mark.parametrize(
    ("first", "path"),
    [
        ("glt_tf", "glt_tf.errors.InputError"),
        ("glt_tf.explain", "glt_tf.explain.tree.Node"),
        ("object_detection", "object_detection.source.ImageSource"),
        ("object_detection.images", "object_detection.images.read_image"),
    ],
)
def test_old_paths_are_attributes_after_any_first_import(first, path):
    code = f"import {first}; print({path}.__name__)"
    done = subprocess.run([sys.executable, "-c", code], cwd=CHECKOUT, capture_output=True)
    assert done.stdout.decode().split() == path.split(".")[-1:], done.stderr.decode()


def test_old_pickles_load():
    old = pickle.dumps(Answer("yes", 0.5), 0).replace(b"glt_tf.core.answer", b"glt_tf.answer")
    assert b"cglt_tf.answer\n" in old and pickle.loads(old) == Answer("yes", 0.5)
    assert pickle.loads(b"cobject_detection.images\nImageFolder\n.") is picture_folder.ImageFolder


def test_the_table_is_sorted_and_leads_to_our_files():
    assert list(MOVES) == sorted(MOVES)
    for old, homes in MOVES.items():
        for home in [homes] if isinstance(homes, str) else homes:
            assert home.partition(":")[0] in SOURCES, old
            assert ":" not in old or pkgutil.resolve_name(home) is pkgutil.resolve_name(old)


def is_old(module, name=None):
    if old_paths._homes(module) and module not in SOURCES:
        return True
    if name is None or f"{module}.{name}" in SOURCES:
        return False
    if f"{module}:{name}" in MOVES or is_old(f"{module}.{name}"):
        return True
    return module in MOVES and name not in vars(importlib.import_module(module))


def test_our_source_imports_no_old_path():
    found = [
        f"{path}, line {node.lineno}: {alias.name}"
        for path in SOURCES.values()
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if (is_old(alias.name) if isinstance(node, ast.Import) else is_old(node.module, alias.name))
    ]
    assert not found

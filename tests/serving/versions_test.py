"""A version answers only once it is whole and warm, and is loaded again when its files change."""

import shutil
from pathlib import Path

import pytest
from tensorflow.python.eager.polymorphic_function import tracing_compilation

from glt_tf.core.errors import InputError
from glt_tf.exporting.versions import MODEL_FOLDER
from serving import ServingError
from serving.local import warming
from serving.local.asked import Asked
from serving.local.asking import Asker
from serving.local.servable import Servable
from serving.local.versions import Versions

MUG = Asked("What color is the mug?", {"objects": [{"name": "mug", "attributes": ["blue"]}]})


class Folder:
    """Versions of one file each, whose text says how far it loads."""

    def __init__(self, base, **texts):
        self.base, self.loads = base, 0
        for name, text in texts.items():
            self.write(name.removeprefix("v"), text)
        self.versions = Versions(base, self._load, self._finish)

    def write(self, version, text):
        (self.base / str(version)).mkdir(exist_ok=True)
        (self.base / str(version) / "text").write_text(text)

    def served(self, refreshes=2):
        for _ in range(refreshes):
            self.versions.refresh()
        return self.versions.served[:2]

    def _load(self, folder):
        self.loads += 1
        return Path(folder, "text").read_text(), None

    def _finish(self, text, asker):
        if "half" in text:
            raise InputError("the rest is missing")


def test_the_old_version_answers_until_the_new_one_is_whole_and_has_settled(tmp_path):
    folder = Folder(tmp_path, v1="old")
    assert folder.served(1) == (1, "old")
    folder.write(2, "half")
    assert folder.served(5) == (1, "old") and folder.loads == 2
    assert folder.versions.ended == {2: "the rest is missing"}
    for text in ("still", "growing", "complete"):
        folder.write(2, text)
        assert folder.served(1) == (1, "old")
    assert folder.served(1) == (2, "complete") and folder.versions.ended == {1: ""}
    shutil.rmtree(tmp_path / "2")
    assert folder.served() == (1, "old")


def test_the_served_version_is_loaded_again_unless_that_would_damage_it(tmp_path):
    folder = Folder(tmp_path, v1="half")
    assert folder.served(3) == (1, "half") and folder.loads == 1
    folder.write(1, "whole")
    assert folder.served() == (1, "whole")
    folder.write(1, "half again")
    assert folder.served() == (1, "whole")


def test_at_the_start_a_whole_version_goes_before_a_higher_one_that_is_not(tmp_path):
    folder = Folder(tmp_path, v1="whole", v2="half")
    assert folder.served(1) == folder.served(3) == (1, "whole")
    assert folder.versions.ended == {2: "the rest is missing"}


def test_an_export_is_ready_only_with_its_files_and_then_traces_nothing_more(
    export_of, tmp_path, monkeypatch
):
    whole, folder = export_of("any_scene") / "1", tmp_path / "1"
    shutil.copytree(whole, folder, ignore=shutil.ignore_patterns("assets.extra"))
    servable = Servable(folder)
    with pytest.raises(InputError, match="is missing"):
        warming.finish(servable, Asker.of_export(servable))

    shutil.copytree(whole / "assets.extra", folder / "assets.extra")
    warming.finish(servable, Asker.of_export(servable), warm_up=False)
    weights = MODEL_FOLDER / "model.weights.h5"
    (folder / weights).write_bytes((whole / weights).read_bytes()[:1000])
    with pytest.raises(ServingError, match="cannot be loaded"):
        warming.finish(servable, Asker.of_export(servable))

    shutil.copy(whole / weights, folder / weights)
    warming.finish(servable, asker := Asker.of_export(servable))
    monkeypatch.delattr(tracing_compilation, "_create_concrete_function")
    for _ in range(20):
        answer = asker.ask(MUG)
        assert answer["answer"] == "blue" and answer["tree"]

"""Exports are run through the graph-mode loader, which is the kind that TF Serving has."""

import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

import glt_tf
from glt_tf.data.objects import REGION_FEATURES, Objects
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.explain.tree import question_tree
from glt_tf.exporting import writer
from glt_tf.exporting.settings import ExportSettings
from glt_tf.models import saved
from glt_tf.tasks.clevr.scenes import Scene
from serving.errors import ServingError
from serving.local.servable import Servable
from tests import support
from tests.support import example_inputs, example_scenes

QUESTIONS = [
    "What color is the cube left of the metal sphere?",
    "cubes",
    "There is a small thing behind the green cylinder; what is it made of?",
    "How many zebra GREY things are there",
]


@pytest.fixture(scope="module")
def served(exported):
    return Servable(exported / "1")


def random_run(folder, config):
    words = [f"w{n}" for n in range(support.WORDS - 2)]
    vocabulary = Vocabulary.build(words, map(str, range(support.ANSWERS)))
    saved.ModelSpec(config, vocabulary, REGION_FEATURES, support.OBJECT_SIZE).save(folder)
    saved.save_weights(support.random_model(config), folder)
    return words


def graph_nodes(version):
    model = saved_model_pb2.SavedModel.FromString((version / "saved_model.pb").read_bytes())
    graph = model.meta_graphs[0].graph_def
    return [*graph.node, *(node for f in graph.library.function for node in f.node_def)]


def needs_xla(version):
    return any(
        "_XlaMustCompile" in n.attr and n.attr["_XlaMustCompile"].b for n in graph_nodes(version)
    )


@pytest.mark.parametrize(
    ("config", "jit_compile"),
    [
        (support.SMALL, False),
        (support.LIKE_THE_PAPER, False),
        pytest.param(support.SMALL, True, marks=pytest.mark.slow),
    ],
)
def test_the_export_computes_what_the_kernel_does(tmp_path, config, jit_compile):
    words, rng = random_run(tmp_path, config), np.random.default_rng(0)
    longest = 12 if jit_compile else 64  # XLA compiles for each bucket.
    lengths = [rng.integers(1, 12, rng.integers(1, 4)) for _ in range(300)] + [[longest], [1]]
    texts = ["; ".join(" ".join(rng.choice(words, n)) for n in each) for each in lengths]
    scenes = [Objects(*np.hsplit(rng.normal(0, 0.4, (n % 11, 7)), [5])) for n in range(len(texts))]
    expected = list(glt_tf.load(tmp_path).respond(map(glt_tf.Request, texts, scenes)))
    version = writer.export(tmp_path, tmp_path / "export", ExportSettings(jit_compile, prune=0))
    outputs = Servable(version).run("serving_default", example_inputs(texts, scenes))
    np.testing.assert_allclose(outputs["confidence"], [a.confidence for a in expected], atol=1e-4)
    assert [answer.decode() for answer in outputs["answer"]] == [a.answer for a in expected]
    assert needs_xla(version) == jit_compile


def test_stock_tf_serving_has_every_op_and_the_warm_up_runs(exported, served):
    ops = {node.op for node in graph_nodes(exported / "1")}
    assert {"StatelessWhile", "LookupTableFindV2"} <= ops
    assert not [op for op in ops if "PyFunc" in op or "Xla" in op or ">" in op]
    assert not needs_xla(exported / "1")
    assert len(list(tf.data.TFRecordDataset(str(exported / "1" / writer.WARMUP_FILE)))) >= 2
    served.warm_up()


@pytest.mark.parametrize("signature", ["serving_default", "explain"])
def test_a_bad_row_is_marked_and_changes_no_other(served, signature):
    bad = ["", " ?! ", "cube " * 65, "cube; " * 65, b"red \xff cube", *["cubes"] * 5]
    inputs = example_inputs([*QUESTIONS, *bad])
    inputs["num_objects"][-5:-2] = -1, inputs["objects"].shape[1] + 1, 2**31 - 1
    inputs["objects"][-2:, 0, 3] = np.nan, np.inf
    outputs, alone = served.run(signature, inputs), served.run(signature, example_inputs(QUESTIONS))
    causes = ["empty", "empty", "64 words", "64 sentences", "UTF-8", "num_objects", "num_objects"]
    for cause, error in zip([*causes, "limit", "NaN", "NaN"], outputs["error"][4:], strict=True):
        assert cause in error.decode()
    assert not any(outputs["answer"][4:]) and not outputs["confidence"][4:].any()
    assert outputs["unknown_words"][:4].tolist() == [b"", b"", b"", b"zebra"]
    for name, values in alone.items():
        assert len(outputs[name]) == 14
        same = (
            np.allclose(outputs[name][:4], values, atol=1e-4) if values.dtype.kind == "f" else None
        )
        assert same or np.array_equal(outputs[name][:4], values), name


def test_padding_and_odd_batches_change_nothing(served):
    inputs = example_inputs(QUESTIONS)
    expected = served.run("explain", inputs)
    for filler in (1.0, np.nan):  # TF Serving pads with a tensor's first element.
        objects = np.pad(inputs["objects"], [(0, 0), (0, 70), (0, 0)], constant_values=filler)
        outputs = served.run("explain", inputs | {"objects": objects})
        assert outputs["answer"].tolist() == expected["answer"].tolist()
        np.testing.assert_allclose(outputs["denotations"], expected["denotations"], atol=1e-4)
    nothing = inputs | {"objects": inputs["objects"][:, :0], "num_objects": np.zeros(4, np.int32)}
    assert all(served.run("explain", nothing)["answer"])
    assert not served.run("explain", example_inputs([""]))["explained"].any()
    no_rows = served.run("serving_default", {name: x[:0] for name, x in inputs.items()})
    assert no_rows["answer"].shape == (0,)
    with pytest.raises(ServingError):
        served.run("serving_default", inputs | {"num_objects": inputs["num_objects"][:1]})


def test_the_graph_itself_bounds_its_memory(served):
    inputs = example_inputs(["How many things are there?"] * 1100)  # three pieces
    assert served.run("serving_default", inputs)["answer"].tolist() == [b"5", b"3"] * 550
    with pytest.raises(ServingError, match="at most 341 rows"):
        served.run("explain", inputs)
    long, short = served.run("serving_default", example_inputs(["a" * 2**21, "cube"]))["error"]
    assert b"bytes" in long and not short


def test_explain_holds_the_trees_that_ask_shows(served):
    scene = Scene.from_record(example_scenes()[0]).objects()
    outputs = served.run("explain", example_inputs([*QUESTIONS, "red cube " * 17], [scene]))
    assert outputs["explained"].tolist() == [True] * 4 + [False] and outputs["answer"][4]
    for row, expected in enumerate(glt_tf.load().answer(QUESTIONS, scene)):
        numbers = outputs["sentences"][row]
        places = [np.flatnonzero(numbers == n) for n in range(numbers.max() + 1)]
        tables = [outputs[name][row] for name in ("split_weights", "module_weights", "denotations")]
        tables[2] = tables[2][..., : scene.count]
        words = [[word.decode() for word in outputs["tokens"][row, at]] for at in places]
        tree = question_tree(words, *([table[:, at] for at in places] for table in tables))
        assert outline(tree) == outline(expected.tree)
        spans = sum(len(at) * (len(at) - 1) // 2 for at in places)
        assert tables[0].sum() == pytest.approx(spans) == tables[1].sum()


def outline(node):
    return node.text, node.module, node.objects, [outline(child) for child in node.children]


def test_versions_count_up_and_appear_only_when_complete(command, tmp_path, monkeypatch):
    base = tmp_path / "export"
    random_run(tmp_path, support.SMALL)
    (base / "9").mkdir(parents=True)
    (base / "notes").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(writer, "_write_warmup", lambda *_: open("/dev/full", "w", 1).write("\n"))  # noqa: SIM115
        assert command("export", model=tmp_path, export_dir=base).status == 2
    assert sorted(path.name for path in base.glob("*") if path.name != ".lock") == ["9", "notes"]
    assert command("export", model=tmp_path, export_dir=base).out == f"{base / '10'}\n"
    assert "is a version itself" in command("export", export_dir=base / "10").err
    assert "explain_words" in command("export", "--explain_words=0", export_dir=base).err


def test_saved_model_cli_shows_and_runs_it(light):
    def cli(*arguments):
        tool = [sys.executable, "-m", "tensorflow.python.tools.saved_model_cli", *arguments]
        tool += ["--dir", light / "1", "--tag_set=serve", "--signature_def=serving_default"]
        return subprocess.run(tool, check=True, capture_output=True, text=True).stdout

    assert "inputs['num_objects']" in cli("show")
    red_cube = [0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0]
    inputs = f'question=["What color is the cube?"];objects=[[{red_cube}]];num_objects=[1]'
    assert "[b'red']" in cli("run", "--input_exprs", inputs)

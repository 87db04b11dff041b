"""What someone who knows Keras would try."""

import inspect
import subprocess
import sys

import keras
import pandas as pd
import pytest
import tensorflow as tf

import glt_tf
from glt_tf.models.glt import GLT
from tests.support import CHECKOUT, SCENES, example_scenes

MUGS = {"objects": [{"name": "mug", "color": "red"}, {"name": "plate", "color": "blue"}]}
ASKED = {
    "clevr": ("How many cubes are there?", example_scenes()[0]),
    "any_scene": ("What color is the mug?", MUGS),
    "arithmetic": ("2 + 3 * 4", None),
    "ibabi": ("Where is he?", "John went to the garden. Fred went to the office."),
}


@pytest.fixture(scope="module")
def files(load, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keras")
    for name in ASKED:
        load(name).model.save(folder / f"{name}.keras")
    return folder


@pytest.mark.parametrize("name", ASKED)
def test_load_opens_a_keras_file(load, files, name):
    found = glt_tf.load(files / f"{name}.keras").answer(*ASKED[name])
    expected = load(name).answer(*ASKED[name])
    assert (found.answer, found.clarification) == (expected.answer, expected.clarification)
    assert found.confidence == pytest.approx(expected.confidence, abs=1e-5)


def test_keras_opens_it_in_a_new_process_after_one_call(files):
    script = "import sys, glt_tf; glt_tf.register_keras_objects(); import keras\n"
    script += "for path in sys.argv[1:]: keras.models.load_model(path).save(path + '.again.keras')"
    paths = [files / f"{name}.keras" for name in ("any_scene", "ibabi")]
    subprocess.run([sys.executable, "-c", script, *paths], cwd=CHECKOUT, check=True)
    again = glt_tf.load(files / "any_scene.keras.again.keras")
    assert again.answer(*ASKED["any_scene"]).answer == "red"


def test_a_keras_file_that_cannot_answer_says_why(files, tmp_path):
    GLT(glt_tf.GLTConfig(8), 5, 3, 0).save(tmp_path / "bare.keras")
    (tmp_path / "cut.keras").write_bytes((files / "clevr.keras").read_bytes()[:5000])
    for name, cause in {"bare": "words and answers", "cut": "damaged", "no": "no such"}.items():
        with pytest.raises(glt_tf.InputError, match=cause):
            glt_tf.load(tmp_path / f"{name}.keras")


def test_export_writes_the_served_signatures_and_replaces_only_an_export(files, tmp_path):
    model = keras.models.load_model(files / "arithmetic.keras")
    (tmp_path / "1").mkdir()
    (tmp_path / "1" / "saved_model.pb").write_text("an earlier one")
    model.export(tmp_path / "1")
    served = tf.saved_model.load(tmp_path / "1").signatures["serving_default"]
    assert served(question=tf.constant(["2 + 3 * 4"]))["answer"].numpy().tolist() == [b"14"]
    assert [path.name for path in tmp_path.iterdir()] == ["1"]
    with pytest.raises(glt_tf.InputError, match="holds something else"):
        model.export(tmp_path)


def test_evaluate_model_takes_rows_with_their_scenes(load):
    model, other = load("any_scene"), {"objects": [{"name": "mug", "color": "green"}]}
    rows = [
        {"question": "What color is the mug?", "answer": "red", "scene": MUGS},
        {"question": "What color is the mug?", "answer": "green", "scene": other},
        {"question": "Is there a plate?", "answer": "no", "scene": MUGS},
        {"question": "Is there a plate?", "answer": "yes", "scene": {"objects": 7}},
    ]
    for given in (rows, pd.DataFrame(rows)):
        report = glt_tf.evaluate_model(model, given)
        assert (report["count"], report["right"], report["unanswered"]) == (4, 2, 1)
    bare = [{"question": "What color is the plate?", "answer": "blue"}, rows[1]]
    assert glt_tf.evaluate_model(model, bare, MUGS)["accuracy"] == 1
    with pytest.raises(glt_tf.InputError, match="several scenes"):
        glt_tf.evaluate_model(model, [bare[0] | {"image_id": x} for x in "ab"], MUGS)


def test_evaluate_model_takes_rows_about_a_file_or_a_story(load):
    rows = [{"question": "How many cubes are there?", "answer": 2, "scene": 0}]
    assert glt_tf.evaluate_model(load("any_scene"), rows, SCENES)["accuracy"] == 1
    story = "Mary went to the garden."
    rows = [
        {"question": "Where is Mary?", "answer": "garden", x: story} for x in ("story", "scene")
    ]
    assert glt_tf.evaluate_model(load("ibabi"), rows)["accuracy"] == 1


def test_every_public_name_is_listed_and_documented():
    assert set(glt_tf._ON_DEMAND) < set(glt_tf.__all__) <= set(dir(glt_tf))
    for name in glt_tf.__all__:
        value = getattr(glt_tf, name)
        if inspect.isroutine(value):
            assert "Example:" in value.__doc__, name
        elif inspect.isclass(value):
            assert value.__doc__, name

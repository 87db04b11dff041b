import json
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glt_tf.core.errors import InputError
from glt_tf.data.question import normalize_answer
from glt_tf.tasks.clevr.features import FeatureFile
from glt_tf.tasks.clevr.programs import Step
from glt_tf.tasks.clevr.questions import read_questions
from glt_tf.tasks.clevr.scenes import SceneFile
from tests.support import example_scenes, write_features, write_json, write_lines

ROWS = [
    {"question": "Is there a \u201ccube\u201d?", "image_index": 4, "answer": True},
    {"question": "How many?", "image_index": "2", "answer": 1},
]
LAYOUTS = {
    "clevr": json.dumps({"info": {}, "questions": ROWS}, ensure_ascii=False),
    "indented": json.dumps({"questions": ROWS}, indent=2),
    "list of lines": "[\n" + ",\n".join(map(json.dumps, ROWS)) + "\n]",
    "list": "\n" + json.dumps(ROWS),
    "lines": "\n" + "\n\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS) + "\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_encodings(tmp_path, layout, encoding):
    path = tmp_path / "questions.json"
    path.write_text(LAYOUTS[layout], encoding=encoding, newline="\r\n")
    assert [(q.text, q.image_index, q.answer, q.problem) for q in read_questions(path)] == [
        (ROWS[0]["question"], 4, "yes", None),
        ("How many?", 2, "1", None),
    ]


def test_answers():
    given_answers = [True, False, 1, 0, 3.0, 10, "Yes", " Grey ", "True", None, ""]
    expected = ["yes", "no", "1", "0", "3", "10", "yes", "gray", "yes", None, None]
    assert list(map(normalize_answer, given_answers)) == expected


@pytest.mark.parametrize("name", ["function", "type"])
@pytest.mark.parametrize("values", ["value_inputs", "side_inputs"])
def test_program_keys(tmp_path, name, values):
    row = ROWS[0] | {"program": [{name: "relate", "inputs": [0], values: ["left"]}]}
    (question,) = read_questions(write_lines(tmp_path / "q.jsonl", [row]), with_programs=True)
    assert (question.program, question.kind) == ((Step("relate", (0,), ("left",)),), "relate")


def test_a_bad_row_keeps_its_place(tmp_path):
    rows = [
        "{oops",
        ROWS[0],
        {"image_index": 1},
        {"question": "a", "image_index": True},
        [],
        ROWS[1],
    ]
    path = write_lines(tmp_path / "q.jsonl", rows)
    with path.open("ab") as file:
        file.write(b'{"question": "caf\xe9", "image_index": 0}\n')
    questions = list(read_questions(path))
    assert [q.problem is None for q in questions] == [False, True, False, False, False, True, False]
    assert questions[2].place == f"{path}, line 3"
    assert "UTF-8" in questions[6].problem


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no questions"),
        ('{"scenes": [{}]}', "holds no questions"),
        (LAYOUTS["clevr"][:-20], "line 1, column .*: invalid JSON"),
        ("What color?", "line 1, column 1: invalid JSON"),
    ],
)
def test_unreadable_files(tmp_path, text, message):
    (tmp_path / "q.json").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=rf"q\.json.*{message}"):
        list(read_questions(tmp_path / "q.json"))


def test_a_nan_costs_only_its_own_record(tmp_path):
    rows = [ROWS[0], ROWS[0] | {"answer": np.nan}, ROWS[1]]
    for path, value in ((tmp_path / "q.json", {"questions": rows}), (tmp_path / "q.jsonl", rows)):
        assert [q.answer for q in read_questions(write_json(path, value))] == ["yes", None, "1"]


def test_a_closure_folder(tmp_path):
    for stem in ("or_mat_val", "or_mat_spa_test", "or_mat_baseline", "or_mat_spa_baseline_val"):
        write_json(tmp_path / f"{stem}.json", {"questions": ROWS[:1]})
    write_json(tmp_path / "scenes.json", {"scenes": example_scenes()})
    templates = [question.template for question in read_questions(tmp_path)]
    assert templates == ["or_mat_baseline", "or_mat_spa_baseline", "or_mat_spa", "or_mat"]


def test_scenes_join_by_index_and_fail_one_by_one(tmp_path):
    first, second = example_scenes()
    pink = {"image_index": 3, "objects": [first["objects"][0] | {"color": "pink"}]}
    crowd = {"image_index": 4, "objects": first["objects"] * 13}
    twins = [first | {"image_index": 5}, second | {"image_index": 5}]
    listed = [first | {"image_index": 70}, second, {"image_index": 2, "objects": []}, pink, crowd]
    scenes = SceneFile(write_json(tmp_path / "s.json", {"scenes": listed + twins}))
    assert [scenes.objects(index).count for index in (1, 2, 70)] == [3, 0, 5]
    assert scenes.objects(70).labels[0] == "large blue rubber cube"
    for index, message in {
        0: "no scene",
        3: "scene 4.*'pink'",
        4: "65 objects",
        5: "2 scenes",
    }.items():
        with pytest.raises(InputError, match=message):
            scenes.objects(index)


def test_one_scene_in_a_file_as_the_clevr_renderer_writes_it(tmp_path):
    scene = example_scenes()[1] | {"image_filename": "CLEVR_train_000001.png"}
    (tmp_path / "s.json").write_text(json.dumps(scene, indent=2))
    scenes = SceneFile(tmp_path / "s.json")
    assert scenes.objects(1, "CLEVR_train_000001.png").count == 3
    with pytest.raises(InputError, match="about CLEVR_val_000001"):
        scenes.objects(1, "CLEVR_val_000001.png")


def test_feature_files(tmp_path):
    path = write_features(tmp_path / "f.h5", [3, 0, 10, 2])
    with h5py.File(path, "r+") as file:
        file["features"][3, 0, 0] = np.nan
    features = FeatureFile(path)
    assert [features.objects(i).matrix().shape for i in range(3)] == [
        (3, 2054),
        (0, 2054),
        (10, 2054),
    ]
    for index, message in {3: "image 3.*NaN", 4: "no images for image_index 4"}.items():
        with pytest.raises(InputError, match=message):
            features.objects(index)
    with pytest.raises(InputError, match="not a readable HDF5"):
        FeatureFile(write_json(tmp_path / "text.h5", {}))


KEYS = ["question", "image_index", "answer", "program", "function", "inputs", "closure_group"]
KEYS += ["objects", "3d_coords", "color", "directions", "right", "front", "image_filename"]
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.floats(-9, 9) | st.text("a1", max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=10,
)


@settings(max_examples=150)
@given(st.sampled_from(KEYS), JUNK)
def test_junk_in_one_record_costs_no_other(key, junk):
    first, second = example_scenes()
    with tempfile.TemporaryDirectory() as folder:
        path = write_json(
            Path(folder) / "q.json", {"questions": [ROWS[0] | {key: junk}, junk, ROWS[1]]}
        )
        questions = list(read_questions(path, with_programs=True))
        assert (len(questions), questions[2].text, questions[2].problem) == (3, "How many?", None)
        odd_object = first | {"objects": [first["objects"][0] | {key: junk}]}
        listed = [first | {key: junk}, odd_object, junk, second | {"image_index": 9}]
        assert SceneFile(write_json(path, {"scenes": listed})).objects(9).count == 3

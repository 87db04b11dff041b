"""Reading labelled scenes and their questions."""

import contextlib
import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from glt_tf import InputError
from glt_tf.data.formats import json_text
from glt_tf.data.question_reader import read_questions
from glt_tf.tasks.any_scene.files import SceneFile, read_glossary
from glt_tf.tasks.any_scene.formats import read_scene
from glt_tf.tasks.any_scene.scene import Relation
from tests.support import example_scenes
from tests.tasks.any_scene.scenes import MARINA, crowd, edge, thing

OURS = {
    "scenes": [
        {
            "id": 7,
            "objects": [
                {"id": "a", "name": "cup", "attributes": ["red"], "box": [1, 2, 3, 4]},
                {"id": "b", "name": "desk"},
            ],
            "relations": [edge("a", "on", "b")],
        }
    ]
}
BOX = {"x": 1, "y": 2, "w": 3, "h": 4}
CUP = {"name": "cup", "attributes": ["red"], "relations": [{"name": "on", "object": "2"}], **BOX}
GQA = {"7": {"width": 9, "height": 9, "objects": {"1": CUP, "2": {"name": "desk"}}}}
GENOME = [
    {
        "image_id": 7,
        "objects": [
            {"object_id": 1, "names": ["cup"], "attributes": ["red"], "synsets": ["cup.n"], **BOX},
            {"object_id": 2, "names": ["desk"]},
        ],
        "relationships": [{"predicate": "on", "subject_id": 1, "object_id": 2, "synsets": []}],
    }
]


def saved(path, value):
    path.write_text(json.dumps(value))
    return path


@pytest.mark.parametrize("content", [OURS, OURS["scenes"][0], GQA, GENOME])
@pytest.mark.parametrize("id_", [7, "7", ""])
def test_every_format_gives_the_same_scene(tmp_path, content, id_):
    scene = SceneFile(saved(tmp_path / "scenes.json", content)).objects(id_)
    assert [scene.label(index) for index in range(2)] == ["cup (red)", "desk"]
    assert scene.things[0].box == (1, 2, 3, 4) and scene.relations == (Relation(0, "on", 1),)
    assert scene.columns["color"].values == [("red",), ()]


def test_gzip_lines_and_numbers_as_written(tmp_path):
    text = '{"objects": [{"name": "pen", "attributes": {"price": 1.50}}]}'
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    assert SceneFile(tmp_path / "a.json.gz").objects("").columns["price"].values == [("1.50",)]
    (tmp_path / "b.jsonl").write_text(f"{text}\n{json.dumps(MARINA)}\n")
    assert SceneFile(tmp_path / "b.jsonl").objects(1).count == 9


def test_clevr_is_one_more_world():
    scene = read_scene(example_scenes()[0])
    assert {"color", "size", "material", "shape"} == set(scene.columns)
    assert {relation.name for relation in scene.relations} >= {"left of", "behind"}


def test_glossaries_add_up(tmp_path):
    glossary = read_glossary(saved(tmp_path / "g.json", {"kinds": {"craft": ["vessel"]}}))
    scene = SceneFile(saved(tmp_path / "s.json", MARINA), glossary).objects("")
    assert scene.glossary.kinds_of("yacht") == [("vessel",), ("craft",)]
    with pytest.raises(InputError, match=r"s\.json: a glossary has"):
        read_glossary(saved(tmp_path / "s.json", []))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"objects": [{"id": "x"}]}, 'object x has no "name"'),
        ({"objects": [thing("x", "a"), thing("x", "b")]}, 'two objects have the id "x"'),
        ({"relations": [edge("y1", "on", "q")]}, 'object "q" is not the id of an object'),
        ({"objects": [{"name": "a", "box": [1, 2]}]}, "box must be 4 finite numbers"),
        ({"kinds": ["a"]}, '"kinds" must give a list'),
        (crowd(1201), "over the limit of 1,200"),
    ],
)
def test_a_bad_scene_names_its_place_and_costs_no_other(tmp_path, change, cause):
    scenes = [MARINA | {"id": "good"}, MARINA | {"id": "bad"} | change]
    file = SceneFile(saved(tmp_path / "s.json", {"scenes": scenes}))
    with pytest.raises(InputError, match=f"s.json, scene 2: .*{cause}"):
        file.objects("bad")
    assert file.objects("good").count == 9
    with pytest.raises(InputError, match=r"has 2 scenes; name one .*, such as good, bad"):
        file.objects("")


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    "content",
    [
        {"questions": [{"scene": "7", "question": "Where?", "answer": "Desk"}]},
        {"0203": {"imageId": "7", "question": "Where?", "answer": "desk", "types": {}}},
        [{"id": 7, "qas": [{"image_id": 7, "question": "Where?", "answer": "Desk."}]}],
    ],
)
def test_question_files(tmp_path, monkeypatch, content, is_large):
    monkeypatch.setattr(json_text, "_SMALL_FILE", 16 if is_large else 1000)
    (row,) = read_questions(saved(tmp_path / "q.json", content))
    assert (row.text, str(row.image_index), row.answer) == ("Where?", "7", "desk")


FIELDS = [
    "objects",
    "relations",
    "name",
    "names",
    "id",
    "attributes",
    "box",
    "subject",
    "object",
    "kinds",
    "width",
    "height",
    "w",
]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "a", "1"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=12,
)


@given(st.sampled_from(FIELDS), JSON, st.booleans())
def test_any_json_is_a_scene_or_a_clear_error(field, value, in_object):
    own = {"id": "a", "name": "cup"} | ({field: value} if in_object else {})
    with contextlib.suppress(InputError):
        scene = read_scene({"objects": [own]} | ({} if in_object else {field: value}))
        assert all(len(column.values) == scene.count for column in scene.columns.values())
        assert all(map(scene.label, range(scene.count)))


@pytest.mark.parametrize(
    "data", [b"{}", gzip.compress(b'{"objects": []}' * 99)[:-20]], ids=["plain", "cut"]
)
def test_a_damaged_archive_is_named(tmp_path, data):
    (tmp_path / "scenes.json.gz").write_bytes(data)
    with pytest.raises(InputError, match=r"scenes\.json\.gz: cannot be unpacked"):
        SceneFile(tmp_path / "scenes.json.gz")

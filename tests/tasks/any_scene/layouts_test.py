"""The graphs, tables and detections that people have, from files and from memory."""

import copy
import csv
import json
import re
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from glt_tf import InputError
from glt_tf.tasks.any_scene.formats import read_scene
from glt_tf.tasks.any_scene.task import AnyScene
from glt_tf.tasks.clevr.task import Clevr
from tests.support import CHECKOUT, example_scenes, write_json, write_lines

SAMPLES = Path(__file__).parent / "samples"
TASK = AnyScene()
MUG, TRAY = {"id": "m", "name": "mug"}, {"id": "t", "name": "tray"}
ON, CONES = "Is the mug on the tray?", "How many cones are there?"


def sample(name):
    return json.loads((SAMPLES / name).read_text())


def opened(path, key="", glossary=None, **more):
    return TASK.open_source(str(path), None, glossary and str(glossary), **more).objects(key)


def content(scene):
    """What is the same in every syntax."""
    things = [(x.name, sorted(x.texts), x.box) for x in scene.things]
    return things, sorted(scene.relations), scene.is_photo


def names(scene):
    return [thing.name for thing in scene.things]


@pytest.mark.parametrize(
    ("name", "question", "expected"),
    [
        ("key_edges.json", ON, "yes"),
        ("key_links.json", ON, "yes"),
        ("key_relation.json", ON, "yes"),
        ("scores.json", CONES, "2"),
        ("confidences.json", "Is there a ladder?", "no"),
        ("syntax_keyed.json", "What is on the table?", "mug, plate"),
        ("syntax_listed.json", "What is on the table?", "mug, plate"),
        ("syntax_keyed.json", "What is on the plate?", "nothing"),
        ("syntax_listed.json", "What is on the plate?", "nothing"),
        ("coco_supercategory.json", "How many vehicles are there?", "2"),
        ("coco_crowd.json", "Is there a person?", "yes"),
        ("coco_cvat_attributes.json", "How many red cars are there?", "2"),
        ("coco_negative_size.json", CONES, "3"),
        ("vg_relationships.json", "What is on the tray?", "mug"),
        ("vg_attributes.json", "What color is the mug?", "blue"),
        ("ultralytics_to_json.json", CONES, "2"),
        ("hf_pipeline.json", CONES, "2"),
        ("networkx_node_link.json", "What is on the tray?", "mug"),
        ("objects.csv", "How many mugs are there?", "2"),
        ("objects.csv", "How many rows are there?", "3"),
        ("virtualhome.json", "What is inside the fridge?", "apple"),
        ("3dssg_objects.json", "What color is the chair?", "green"),
        ("sg2im.json", "How many goats are there?", "2"),
    ],
)
def test_a_file_and_its_content_get_the_right_answer(model, name, question, expected):
    path = SAMPLES / name
    value = pd.read_csv(path) if name.endswith(".csv") else sample(name)
    assert TASK.recognises_question(question, {"scenes": str(path)})
    assert TASK.recognises_scene(value)
    assert content(TASK.read_scene(value)) == content(opened(path))
    result = model.answer(question, opened(path), trees=False)
    assert (result.answer, result.declined, result.warnings) == (expected, None, ())
    assert model.answer(question, value, trees=False).answer == expected


@pytest.mark.parametrize(("name", "expected"), [("coco", "2"), ("gqa", "blue"), ("vg", "blue")])
def test_a_whole_file_of_one_scene_is_a_scene(model, name, expected):
    body = sample(f"ask_{name}.json")
    assert model.answer(body["question"], body["scene"]).answer == expected


def test_several_scenes_are_not_one():
    for task, scene in ((TASK, {"objects": [MUG]}), (Clevr(), example_scenes()[0])):
        assert task.read_scene([scene]).count == task.read_scene({"scenes": [scene]}).count > 0
        assert TASK.recognises_scene([scene]) == (task is TASK)
        with pytest.raises(InputError, match="holds 2 scenes"):
            task.read_scene([scene, scene])
        with pytest.raises(InputError, match=r"must be a dict.* not int"):
            task.read_scene(3)


def test_clevrs_model_does_not_drop_relations():
    scene = example_scenes()[0] | {"edges": [[0, "touching", 1]]}
    assert TASK.recognises_scene(scene) and (0, "touching", 1) in read_scene(scene).relations
    with pytest.raises(InputError, match='"edges" is not read'):
        Clevr().read_scene(scene)


@pytest.mark.parametrize(
    ("name", "cause", "question", "expected"),
    [
        ("ai2thor.json", "parentReceptacles", "What is in the fridge?", "Egg"),
        ("ai2thor_flat.json", "parentReceptacles", "Is the egg in the fridge?", "yes"),
        ("3dssg_relationships.json", "4 parts", "What is standing on the floor?", "chair"),
    ],
)
def test_the_guide_converts_what_is_refused(model, name, cause, question, expected):
    with pytest.raises(InputError, match=cause):
        opened(SAMPLES / name)
    guide, code = (CHECKOUT / "docs" / "guide" / "scenes.md").read_text(), {}
    exec(re.search(r"def from_ai2thor.*?(?=```)", guide, re.DOTALL)[0], code)
    found = sample(name)
    is_scan = "scans" in found
    scene = code["from_3dssg"](found["scans"][0]) if is_scan else code["from_ai2thor"](found)
    assert model.answer(question, scene, trees=False).answer == expected


def test_a_photograph_is_one_by_a_field_or_a_flag(tmp_path):
    scene = sample("syntax_keyed.json")
    path = write_json(tmp_path / "s.json", scene)
    assert not opened(path).is_photo and opened(path, photographs=True).is_photo
    assert opened(path, glossary=write_json(tmp_path / "g.json", {"photograph": True})).is_photo
    assert opened(write_json(tmp_path / "val_sceneGraphs.json", {"7": scene})).is_photo
    assert read_scene(sample("vg_attributes.json")).is_photo
    assert read_scene({"photograph": True, "7": scene}).is_photo
    assert not read_scene({"photograph": True, "scenes": [scene | {"photograph": False}]}).is_photo


def test_ask_chooses_the_model_and_takes_the_flag(command):
    flags = {"scenes": SAMPLES / "syntax_listed.json", "question": "What is on the table?"}
    assert json.loads(command("ask", "--json", "--photographs", **flags).out)["answer"] in (
        "mug",
        "plate",
    )


@pytest.mark.parametrize(
    ("scene", "own"),
    [
        ({"Edges": [["m", "t", "on"]]}, {}),
        ({"relations": {"on": [["m", "t"]]}}, {}),
        ({"edge": {"from": "m", "to": "t", "label": "on"}}, {}),
        ({"graph": {"edges": [["mug", "on", "tray"]]}}, {}),
        ({"triples": [["m", "on", "t", 0.9], ["t", "on", "m", 0.1]]}, {}),
        ({"links": [{"source": "m", "target": "t", "attributes": {"type": "on"}}]}, {}),
        ({}, {"on": "t"}),
        ({}, {"isOn": ["tray"]}),
        ({}, {"attributes": {"on_id": "t"}}),
        ({}, {"relations": {"on": "t"}}),
        ({}, {"links": [{"target": "t", "type": "on"}]}),
    ],
)
def test_a_relation_is_found_wherever_it_stands(scene, own):
    scene = {"objects": [MUG | own, TRAY], "info": [{"name": "me"}]} | scene
    before = copy.deepcopy(scene)
    assert content(read_scene(scene))[:2] == (
        [("mug", [], None), ("tray", [], None)],
        [(0, "on", 1)],
    )
    assert scene == before


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("facts", [["m", "on", "t"]]),
        ("spatial", {"on": [{"source": "m", "target": "t"}]}),
        ("spatial_relations", ["mug on tray"]),
        ("edge_index", [[0], [1]]),
        ("colors", {"m": "blue"}),
        ("colors", ["blue", "red"]),
        ("fragile", ["m"]),
        ("scores", [0.9, 0.1]),
        ("people", [{"name": "cook"}]),
        ("robot", {"name": "arm"}),
        ("nodes", [{"name": "cook"}]),
    ],
)
def test_a_part_that_is_not_read_is_refused_by_name(key, value):
    with pytest.raises(InputError, match=f'"{key}" looks like'):
        read_scene({"objects": [MUG, TRAY], key: value})


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        ({"parent": "t"}, '"parent" points at'),
        ({"location": "t"}, '"location" points at'),
        ({"parts": [{"name": "lid"}]}, '"parts" is nested'),
        ({"score": 0.02}, '"score" may say'),
        ({"box": [1, 2, 3, 4], "confidence": 97}, '"confidence" is 97'),
        ({"bbox": [1, 2, 3, 4]}, '"bbox" may be'),
        ({"box_2d": [1, 2, 3, 4]}, '"box_2d" looks like a box'),
        ({"relations": [{"name": "on", "object": "t", "negated": True}]}, '"negated" is not read'),
        ({"relations": [{"verb": "on", "object": "t"}]}, 'if "verb" is that'),
        ({"relations": [{"predicate": 31, "object": "t"}]}, "is the number 31"),
    ],
)
def test_what_is_unsure_in_an_object_is_refused(own, cause):
    with pytest.raises(InputError, match=cause):
        read_scene({"objects": [MUG | own, TRAY]})


def test_ordinary_attributes_stay_attributes():
    own = {"score": 85, "box": "A3", "edges": 4, "on": True, "location": "tray", "points": 2}
    scene = read_scene([MUG | own, TRAY])
    assert dict(scene.things[0].attributes) == own and not scene.relations


def test_networkx(model):
    graph = nx.node_link_graph(sample("networkx_node_link.json"), edges="links")
    assert model.answer("What is on the tray?", graph).answer == "mug"
    for other in (nx.MultiDiGraph(graph), nx.node_link_data(nx.MultiDiGraph(graph))):
        assert content(read_scene(other)) == content(read_scene(graph))
    plain = read_scene(nx.Graph([("Oslo", "Rome", {"weight": 3})]))
    assert names(plain) == ["Oslo", "Rome"] and "weight" in plain.warnings[0]
    assert plain.relations == ((0, "connected to", 1), (1, "connected to", 0))


def test_visual_genomes_files_are_joined(tmp_path):
    for name in ("relationships", "attributes"):
        shutil.copy(SAMPLES / f"vg_{name}.json", tmp_path / f"{name}.json")
    objects = [{"object_id": 9, "names": ["tray"], "merged_object_ids": [2]}]
    objects += [{"object_id": 1, "names": ["mug"]}]
    write_json(tmp_path / "objects.json", [{"image_id": n, "objects": objects} for n in (6, 7)])
    write_json(tmp_path / "image_data.json", [{"image_id": 7, "width": 9, "height": 8}])
    write_lines(tmp_path / "asked.jsonl", [{"question": "Why?", "id": 7}])
    scene = opened(tmp_path, "7")
    assert [scene.label(index) for index in range(scene.count)] == ["tray", "mug (blue)"]
    assert (scene.relations, scene.size_of_picture) == (((1, "ON", 0),), (9, 8))
    assert not opened(tmp_path, "6").relations


def test_tables_of_nodes_and_edges_are_one_graph(tmp_path):
    tables = {"nodes": pd.DataFrame([MUG, TRAY])}
    tables["edges"] = pd.DataFrame([{"From": "m", "To": "t", "Label": "on"}])
    (folder := tmp_path / "graph").mkdir()
    with pd.ExcelWriter(tmp_path / "graph.xlsx") as book:
        for name, table in tables.items():
            table.to_excel(book, sheet_name=name, index=False)
            table.to_csv(folder / f"{name}.csv")
    for path in (folder, tmp_path / "graph.xlsx"):
        assert (names(opened(path)), opened(path).relations) == (["mug", "tray"], ((0, "on", 1),))
    write_json(folder / "other.json", {"objects": [MUG]})
    with pytest.raises(InputError, match=r"edges\.csv: has no objects"):
        opened(folder)


def test_a_table_reads_alike_in_every_format(model, tmp_path):
    table = pd.DataFrame({"City": ["Oslo", "Rome", "Bern"], "Wins": [3, 2**60 + 1, 5]})
    table["Note"] = ['a "b", c', None, "d"]
    table.to_csv(tmp_path / "t.csv", sep=";")
    table.to_csv(tmp_path / "t.tsv", sep="\t", index=False)
    table.to_csv(
        tmp_path / "escaped.csv", quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"
    )
    table.to_parquet(tmp_path / "t.parquet")
    table.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    for orient in ("records", "split", "columns"):
        table.to_json(tmp_path / f"{orient}.json", orient=orient)
    scene = read_scene(table)
    assert [dict(x.attributes)["Wins"] for x in scene.things] == [3, 2**60 + 1, 5]
    assert ("Note", None) in scene.things[1].attributes
    others = table.set_index("City"), table.to_dict("list"), pyarrow.table(table)
    for other in (*map(opened, tmp_path.iterdir()), *map(read_scene, others)):
        assert content(other) == content(scene)
    questions = ["Which city has the most wins?", "What are the wins of Bern?"]
    assert [x.answer for x in model.answer(questions, scene, trees=False)] == ["Rome", "5"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"name,size\nmug,1\nmug,1,5\n", "line 3: more cells"),
        (b"question,answer\nWhy?,no\n", "holds no scenes, but questions"),
        (b"name,size\ncaf\xe9,1\n", "line 2: the text is not valid UTF-8"),
    ],
)
def test_a_row_that_cannot_be_read_refuses_the_table(tmp_path, text, cause):
    (tmp_path / "t.csv").write_bytes(text)
    with pytest.raises(InputError, match=cause):
        opened(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "text",
    [
        "name,site,weight\n,,(kg)\nmug,north,1\npot,south,2\n",
        "Details,,Values\nname,site,weight\nmug,north,1 kg\npot,south,2 kg\n",
        "Stock\n\nname;site;weight\nmug;north;1 kg\nname;site;weight\npot;south;2 kg\n",
        "```\n|name|site|weight|\n|---|---|---|\n|mug|north|1 kg|\n|pot|south|2 kg|\n```\n",
    ],
)
def test_titles_groups_and_units_are_no_objects(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    table = {"name": ["mug", "pot"], "site": ["north", "south"], "weight": ["1 kg", "2 kg"]}
    assert content(opened(tmp_path / "t.csv")) == content(read_scene(table))


def test_a_row_of_totals_is_no_object():
    table, firms = ({"name": ["Shell", "BP", "Total"], "sites": [1, 2, last]} for last in (3, 9))
    assert names(read_scene(table)) == ["Shell", "BP"] and "total" in read_scene(table).warnings[0]
    assert names(read_scene(firms)) == firms["name"]


def test_a_repeated_key_and_a_broken_line_lose_no_object_silently(tmp_path):
    (tmp_path / "a.json").write_text('{"objects": {"1": {"name": "mug"}, "1": {"name": "pot"}}}')
    with pytest.raises(InputError, match='the key "1" twice'):
        opened(tmp_path / "a.json")
    with pytest.raises(InputError, match="line 2: invalid JSON"):
        opened(write_lines(tmp_path / "b.jsonl", [MUG, "{", TRAY]))


def test_detectors_outputs_read_alike(tmp_path):
    rows = sample("ultralytics_to_json.json")
    rows.append(rows[0] | {"confidence": 0.1})
    pd.DataFrame(rows).to_csv(tmp_path / "boxes.csv", index=False)
    arrays = {
        "boxes": np.array([list(row["box"].values()) for row in rows]),
        "labels": np.array([row["class"] for row in rows]),
        "scores": np.array([row["confidence"] for row in rows]),
    }
    assert "no names" in read_scene([arrays]).warnings[0]
    expected = content(read_scene(sample("hf_pipeline.json")))
    assert expected[0][0] == ("cone", [], (20, 100, 90, 80))
    values = rows, [rows], pd.json_normalize(rows), arrays | {"id2label": {0: "cone", 1: "drum"}}
    for scene in (opened(tmp_path / "boxes.csv"), *map(read_scene, values)):
        assert content(scene) == expected
    assert read_scene([]).count == 0
    by_picture = [row | {"image": name} for row, name in zip(rows, "abba", strict=True)]
    assert names(opened(write_json(tmp_path / "all.json", by_picture), "b")) == ["cone", "drum"]


def test_results_join_their_own_pictures(model, tmp_path):
    path, annotations = SAMPLES / "stem_predictions.json", SAMPLES / "stem_instances.json"
    assert model.answer(CONES, opened(path, "1.jpg", annotations), trees=False).answer == "3"
    rows = [{k: v for k, v in x.items() if k != "file_name"} for x in sample(path.name)]
    path = write_json(tmp_path / "results.json", rows)
    assert "also fits" in opened(path, "1.jpg", annotations).warnings[0]
    lists = sample(annotations.name)
    lists["images"] = [{"id": 2, "file_name": "01.jpg"}, {"id": 3, "file_name": "02.jpg"}]
    scene = opened(path, "01.jpg", write_json(tmp_path / "instances.json", lists))
    assert (scene.count, scene.warnings) == (3, ())


def test_classes_that_are_numbered_otherwise_are_refused():
    with pytest.raises(InputError, match="category 0 is not among"):
        opened(SAMPLES / "zero_predictions.json", glossary=SAMPLES / "zero_instances.json")


def test_only_a_count_of_a_crowd_gets_a_warning(model):
    questions = ["How many people are there?", "Count the things.", "Count the benches."]
    results = model.answer(questions, opened(SAMPLES / "coco_crowd.json"), trees=False)
    assert ["crowd" in " ".join(x.warnings) for x in results] == [True, True, False]


@pytest.mark.parametrize("image", ["../other.png", "absolute", "link.png", "note.txt", "own.png"])
def test_the_page_takes_only_a_picture_from_the_scenes_folder(model, tmp_path, caplog, image):
    (folder := tmp_path / "received").mkdir()
    for path in (tmp_path / "other.png", folder / "own.png"):
        Image.new("RGB", (40, 30)).save(path)
    (folder / "link.png").symlink_to(tmp_path / "other.png")
    (folder / "note.txt").write_text("no picture")
    name = str(tmp_path / "other.png") if image == "absolute" else image
    mug = MUG | {"attributes": ["blue"], "box": [8, 8, 24, 16]}
    scene = opened(write_json(folder / "scene.json", {"image": name, "objects": [mug]}))
    explanation = model.explain("What color is the mug?", scene)
    assert explanation.answer == "blue"
    is_own = image == "own.png"
    assert ("data:image" in explanation.html(), "drawn instead" in caplog.text) == (
        is_own,
        not is_own,
    )


# The last key of each is one that no reader knows.
KEYS = {
    "objects": ["objects", "nodes", "entities", "Objects", "stuff"],
    "relations": ["relations", "edges", "links", "relationships", "facts"],
    "id": ["id", "objectId", "node_id", "ID", "ref"],
    "name": ["name", "label", "class_name", "Name"],
    "attributes": ["attributes", "properties", None],
    "score": ["detection_score", "score", "confidence"],
    "predicate": ["name", "predicate", "relation", "label", "type", "verb"],
    "ends": [("subject", "object"), ("source", "target"), ("fromId", "toId"), ("a", "b")],
    "box": ["box", "bbox", "xyxy", "flat", "corners", "far"],
    "listing": ["list", "keyed"],
    "edge": ["object", "triple", "last", "own"],
    "wrapper": [None, "scenes", "list", "17"],
}
SYNTAX = st.fixed_dictionaries({part: st.sampled_from(keys) for part, keys in KEYS.items()})
THINGS = st.tuples(
    st.sampled_from(["mug", "tray", "tea pot"]),
    st.sampled_from(["red", "blue"]),
    st.tuples(*[st.integers(1, 9)] * 4),
    st.sampled_from([0.02, 0.95]),
)


def written(things, edges, keys):
    objects = []
    for index, (name, color, (x, y, w, h), score) in enumerate(things):
        boxes = {
            "xyxy": {"xyxy": [x, y, x + w, y + h]},
            "flat": {"x": x, "y": y, "w": w, "h": h},
            "corners": {"box": {"xmin": x, "ymin": y, "xmax": x + w, "ymax": y + h}},
            "far": {"box": [x + w, y + h, -w, -h]},
        }
        own = {keys["id"]: f"o{index}", keys["name"]: name, keys["score"]: score}
        own |= {keys["attributes"]: {"color": color}} if keys["attributes"] else {"color": color}
        objects.append(own | boxes.get(keys["box"], {keys["box"]: [x, y, w, h]}))
    listed, (start, end) = [], keys["ends"]
    for subject, name, target in edges:
        one, other = f"o{subject}", f"o{target}"
        if keys["edge"] == "own":
            edge = {keys["predicate"]: name, end: other}
            objects[subject].setdefault(keys["relations"], []).append(edge)
        else:
            forms = {"triple": [one, name, other], "last": [one, other, name]}
            listed.append(
                forms.get(keys["edge"], {start: one, keys["predicate"]: name, end: other})
            )
    if keys["listing"] == "keyed":
        objects = {own.pop(keys["id"]): own for own in objects}
    scene = {keys["objects"]: objects, keys["relations"]: listed}
    wrapped = {None: scene, "scenes": {"scenes": [scene]}, "list": [scene], "17": {"17": scene}}
    return wrapped[keys["wrapper"]]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(THINGS, min_size=1, max_size=3), SYNTAX, st.data())
def test_any_syntax_gives_the_same_scene_or_a_refusal(things, keys, data):
    ends = st.integers(0, len(things) - 1)
    edge = st.tuples(ends, st.sampled_from(["on", "next to"]), ends)
    edges = data.draw(st.lists(edge, min_size=1, max_size=3))
    usual = read_scene(written(things, edges, {part: own[0] for part, own in KEYS.items()}))
    assert names(usual) == [name for name, *_, score in things if score > 0.5]
    try:
        assert content(read_scene(written(things, edges, keys))) == content(usual)
    except InputError:
        assert not {"stuff", "facts", "ref", "verb", ("a", "b"), "bbox"}.isdisjoint(keys.values())

"""Files that are easily taken for something else. Each is read rightly, or refused with a cause."""

import networkx as nx
import openpyxl
import pytest

from glt_tf import InputError
from glt_tf.data.formats.records import read_records
from glt_tf.tasks.any_scene import files
from glt_tf.tasks.any_scene.formats import read_scene
from glt_tf.tasks.any_scene.reading.coco import coco_scenes
from tests.support import write_json

MUG, TRAY = {"id": "m", "name": "mug"}, {"id": "t", "name": "tray"}
ENDS = {"source": "m", "target": "t"}
ON, BOTH_WAYS = ((0, "on", 1),), ((0, "connected to", 1), (1, "connected to", 0))
ELEMENTS = [{"group": "nodes", "data": x} for x in (MUG, TRAY)]
ELEMENTS += [{"group": "edges", "locked": False, "data": ENDS | {"label": "on"}}]
BOXES = [[10, 50, 110, 150], [300, 50, 400, 150], [500, 50, 600, 150]]
SCORES, NAMES = [0.9, 0.8, 0.03], ["dog", "cat", "dog"]


def names(scene):
    return [thing.name for thing in scene.things]


def values(scene, key):
    return [dict(thing.attributes).get(key) for thing in scene.things]


def from_csv(folder, text, name="t.csv"):
    (folder / name).write_text(text)
    return files.SceneFile(folder / name).objects("")


def from_sheet(folder, rows, formats=(), merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, shown in formats:
        book.active[cell].number_format = shown
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(folder / "t.xlsx")
    return files.SceneFile(folder / "t.xlsx").objects("")


def graph(**edge):
    return {"nodes": [MUG, TRAY], "edges": [ENDS | edge]}


@pytest.mark.parametrize(
    "given",
    [
        [MUG, TRAY, ENDS | {"label": "on"}],
        [{"name": "mug"}, {"name": "tray"}, {"source": 0, "target": 1, "label": "on"}],
        ELEMENTS,
        {"elements": ELEMENTS},
        {
            "data": {"name": "kitchen"},
            "elements": {
                "nodes": ELEMENTS[:2],
                "edges": [{"data": ENDS | {"name": "mug (on) tray", "interaction": "on"}}],
            },
        },
        [
            *(
                {"type": "node", "id": x["id"], "properties": {"name": x["name"]}}
                for x in (MUG, TRAY)
            ),
            {"type": "relationship", "id": "m", "label": "on", "start": MUG, "end": TRAY},
        ],
        {
            "options": {"type": "directed"},
            "attributes": {"name": "kitchen"},
            "nodes": [{"key": "mug"}, {"key": "tray"}],
            "edges": [
                {"key": "e", "source": "mug", "target": "tray", "attributes": {"label": "on"}}
            ],
        },
        {
            "nodes": [{"id": x[0], "type": "input", "data": {"label": x}} for x in ("mug", "tray")],
            "edges": [ENDS | {"label": "on", "type": "smoothstep"}],
        },
        graph(key="on"),
        graph(name="e1", type="on"),
        graph(name="first", type="on"),
        graph(name="on", type="spatial"),
        nx.MultiDiGraph([("mug", "tray", "on", {})]),
    ],
)
def test_graphs_of_other_tools(given):
    scene = read_scene(given)
    assert (names(scene), scene.relations) == (["mug", "tray"], ON)


def test_an_edge_without_a_name_holds_both_ways_unless_it_is_directed():
    assert read_scene(graph()).relations == BOTH_WAYS
    assert read_scene(graph() | {"directed": True}).relations == BOTH_WAYS[:1]
    assert read_scene(graph(Type="Directed")).relations == BOTH_WAYS[:1]
    assert read_scene(graph(Type="Undirected", Label="on")).relations == (*ON, (1, "on", 0))


@pytest.mark.parametrize(
    ("nodes", "edges"),
    [
        ("nodes.csv", "relationships.csv"),
        ("a-nodes.csv", "a-edges.csv"),
        ("nodes_1.csv", "links_1.tsv"),
    ],
)
def test_a_table_of_nodes_brings_its_edges(tmp_path, nodes, edges):
    (tmp_path / edges).write_text(":START_ID,:END_ID,:TYPE\n1,2,on\n")
    scene = from_csv(tmp_path, "thingId:ID,name,age:int\n1,mug,3\n2,tray,4\n", nodes)
    assert values(scene, "age") == ["3", "4"]
    for other in (scene, *(files.SceneFile(x).objects("") for x in (tmp_path, tmp_path / edges))):
        assert (names(other), other.relations) == (["mug", "tray"], ON)


def test_rows_with_two_ends_may_be_edges_or_objects(tmp_path):
    scene = from_csv(tmp_path, "_id,name,_start,_end,_type\n0,mug,,,\n1,tray,,,\n,,0,1,on\n")
    assert (names(scene), scene.relations, scene.columns) == (["mug", "tray"], ON, {})
    for rows in ("Ann,web,100\nBob,mail,200", "Ann,web,shop\nBob,,"):
        assert names(from_csv(tmp_path, f"name,source,target\n{rows}")) == ["Ann", "Bob"]


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ({"weight": 400, "unit": "g", "price": 3}, {"weight": "400 g", "unit": "g", "price": 3}),
        ({"weightUnit": "g", "age": 2, "weight": 400}, {"age": 2, "weight": "400 g"}),
        ({"weight": {"value": 400, "unit": "g"}}, {"weight": "400 g"}),
        ({"attributes": [{"name": "weight", "value": 4, "unit": "g"}]}, {"weight": "4 g"}),
        ({"price": {"amount": 3, "currency": "EUR"}}, {"price": "3 EUR"}),
        ({"currency": "$", "age": 2, "cost": 3}, {"currency": "$", "age": 2, "cost": "$3"}),
        ({"beds": 4, "unit": "surgery"}, {"beds": 4, "unit": "surgery"}),
        (
            {"attributes": [{"name": "blue", "score": 0.9}, {"name": "wet", "score": 0.02}]},
            {None: "blue"},
        ),
        ({"color": {"value": "red", "confidence": 0.02}}, {"color": None}),
    ],
)
def test_units_and_scores_in_fields_of_their_own(own, expected):
    assert dict(read_scene([MUG | own]).things[0].attributes) == expected


def test_a_sheets_formats_and_merged_cells(tmp_path):
    rows = [["name", "x", "room"], *([f"o{n}", 5000] for n in range(6))]
    rows[1].append("hall")
    formats = ["[$\u00a5-411]#,##0", '_("$"* #,##0_)', '0 "kg"', "#,##0\\ \u20ac", '0,"k"', "0.0"]
    scene = from_sheet(
        tmp_path, rows, zip(["B2", "B3", "B4", "B5", "B6", "B7"], formats, strict=True), ["C2:C3"]
    )
    assert values(scene, "x") == ["\u00a55000", "$5000", "5000 kg", "\u20ac5000", 5000, 5000]
    assert values(scene, "room") == ["hall", "hall", None, None, None, None]


@pytest.mark.parametrize(
    "text",
    [
        "mug,1\npan,3\nTotal,4\nAverage,2\nMax,3",
        "mug,1\nSubtotal,1\npan,3\nHall total,3\nGrand Total,4",
        "mug,500 g\npan,1 kg\nTotal,1.5 kg\n,\nSource: the shop,",
        "mug,1\npan,3\nAverage,2\nTotal,4",
        "mug,1\n\npan,3\nMean,2",
    ],
)
def test_totals_and_notes_are_no_objects(tmp_path, text):
    scene = from_csv(tmp_path, f"name,weight\n{text}")
    assert names(scene) == ["mug", "pan"] and "left out" in scene.warnings[0]


def test_names_that_only_sound_like_summaries_stay():
    table = {"name": ["Ann", "Average", "Total", "Max"], "score": [2, 2, 7, 7]}
    assert names(read_scene(table)) == table["name"]


def test_a_table_has_one_header(tmp_path):
    with pytest.raises(
        InputError, match=r't\.csv: the first row has "3", and looks like no header'
    ):
        from_csv(tmp_path, "kettle,3,red\nmug,1,blue\n")
    assert from_csv(tmp_path, "country,2020,2025\nPeru,1,2\n").count == 1
    first = [["name", "weight"], ["mug", 1], ["pan", 3], []]
    for second in ([["name", "job"], ["Ann", "cook"]], [["Staff"], ["who", "age"], ["Ann", 40]]):
        with pytest.raises(InputError, match="begins a second table"):
            from_sheet(tmp_path, first + second)


@pytest.mark.parametrize(
    "given",
    [
        {"boxes": BOXES, "phrases": NAMES, "logits": SCORES},
        {"pred_boxes": BOXES, "pred_classes": NAMES, "scores": SCORES},
        {"boxes": BOXES, "labels": [1, 0, 1], "scores": SCORES, "categories": ["cat", "dog"]},
        {"boxes": BOXES, "labels": [1, 0, 1], "scores": SCORES, "categories": ["cat", "dog", "ox"]},
        {"boxes": BOXES, "cls": [1.0, 0.0, 1.0], "conf": SCORES, "names": {0: "cat", 1: "dog"}},
        {"xyxy": BOXES, "confidence": SCORES, "class_id": [1, 0, 1], "data": {"class_name": NAMES}},
        [
            {"label": n, "det_conf": s, "xyxy": b}
            for n, s, b in zip(NAMES, SCORES, BOXES, strict=True)
        ],
    ],
)
def test_detectors_names_and_scores(given):
    scene = read_scene(given)
    assert (names(scene), scene.things[1].box) == (["dog", "cat"], (300, 50, 100, 100))


def boxed(box):
    return {"width": 640, "height": 480, "objects": [MUG | {"box": box}]}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (boxed([400, 300, 450, 350]), "only as two corners"),
        ([MUG | {"xyxy": BOXES[0], "model_score": 0.03}], '"model_score" may say'),
        ({"pred_logits": [[[1, 5]]], "pred_boxes": [BOXES[:1]]}, "boxes are a batch"),
        ([TRAY | {"holds": {"name": "mug", "color": "blue"}}], '"holds" looks like another object'),
        ({"objects": [MUG, TRAY], "people": ["cook"]}, '"people" looks like objects'),
        (
            [{"name": "mug", "age": 1, "weight": 2, "unit": unit} for unit in ("g", "kg")],
            '"unit" may be of several keys',
        ),
    ],
)
def test_what_would_be_misread_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        read_scene(given)


def test_a_box_may_overhang_its_picture_a_little():
    assert read_scene(boxed([100, 100, 600, 400])).things[0].box == (100, 100, 600, 400)


def test_a_file_keeps_scenes_up_to_a_size(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_MOST_KEPT", 10)
    scenes = [{"id": n, "objects": ["mug"] * count} for n, count in enumerate((2, 2, 8))]
    file = files.SceneFile(write_json(tmp_path / "s.json", scenes))
    first = file.objects("0")
    assert file.objects("1").count == 2 and file.objects("0").things is first.things
    assert file.objects("2").count == 8 and file.objects("0").things is not first.things


def test_a_field_points_at_a_name_in_any_case():
    given = [{"name": "Mug", "on": "tray"}, {"name": "Tray", "on": "table"}]
    assert read_scene(given).relations == ON
    with pytest.raises(InputError, match="there are several"):
        read_scene([*given, {"name": "Tray"}])


@pytest.mark.parametrize(
    ("last", "count"), [("Overall,15", 3), ("Total weight,15", 3), (",15", 3), ("All Saints,7", 4)]
)
def test_a_last_row_that_adds_up_the_others_is_no_object(tmp_path, last, count):
    assert from_csv(tmp_path, f"name,weight\ncrate,1\ndrum,9\nbox,5\n{last}\n").count == count


def test_a_kind_named_after_one_of_its_classes_is_none():
    listed = [("car", "cars"), ("truck", "cars"), ("dog", "animal")]
    categories = [{"id": n, "name": x, "supercategory": y} for n, (x, y) in enumerate(listed)]
    scenes = coco_scenes({"images": [{"id": 1}], "categories": categories, "annotations": []}, {})
    assert scenes[0]["kinds"] == {"animal": ["dog"]}


def test_a_stray_quote_costs_only_its_own_row(tmp_path):
    (tmp_path / "q.csv").write_text('id,question\n1,"Open?\n2,Plain?\n3,"Quoted?"\n')
    (tmp_path / "q.tsv").write_text('id\tquestion\n1\t"Mug" is where?\n')
    rows, (tabbed,) = (
        read_records(tmp_path / x, "question", "question") for x in ("q.csv", "q.tsv")
    )
    assert [row.problem or row.fields["question"] for row in rows] == [
        "a quote stays open",
        "Plain?",
        "Quoted?",
    ]
    assert tabbed.fields["question"] == '"Mug" is where?'

"""Question files in each layout, and how their stored answers score. No model is loaded."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glt_tf.core.errors import InputError
from glt_tf.data.identity import Catalog, Entry
from glt_tf.data.question import is_same_answer
from glt_tf.data.question_reader import read_questions
from glt_tf.data.task import TASKS
from tests.support import write_json, write_lines

FILES = Path(__file__).parent / "question_files"
MUG = "What color is the mug?"


def row_of(task="any_scene", /, **fields):
    (row,) = TASKS[task]().read_rows([{"question": MUG} | fields])
    return row


@pytest.mark.parametrize("task", ["any_scene", "clevr"])
@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("llava_questions.jsonl", (1, "", "pantry.jpg", None)),
        ("llava_conversations.json", ("a1", "", "pantry.jpg", "blue")),
        ("gqa_questions.json", ("07100001", "1", None, "blue")),
        ("vg_grouped_questions.json", (5, 2, None, "green")),
        ("vqa_ten_answers.jsonl", (11, 1, None, "blue")),
        ("vqa_answer_list.jsonl", (None, 1, None, "blue")),
    ],
)
def test_published_layouts(task, name, first):
    row = next(TASKS[task]().read_questions(FILES / name))
    assert (row.text, row.problem) == (MUG, None)
    assert (row.question_id, row.image_index, row.image_filename, row.answer) == first


@pytest.mark.parametrize(
    "prompt",
    [
        f"<image>\n{MUG}",
        f"{MUG}\n<image>",
        f"<image>{MUG} Answer the question using a single word or phrase.",
        f"Answer briefly.\n{MUG}\r\nIf you cannot tell, respond with 'Unanswerable'.",
    ],
)
def test_a_prompt_is_read_as_its_question(prompt):
    parts = [{"type": "image"}, {"type": "text", "text": prompt}]
    records = [
        {"text": prompt},
        {"question": f"<image>{prompt}"},
        {"conversations": [{"from": "human", "value": prompt}]},
        {"messages": [{"role": "system", "content": "Help."}, {"role": "user", "content": parts}]},
    ]
    assert [row.text for row in TASKS["any_scene"]().read_rows(records)] == [MUG] * 4


def test_each_turn_of_a_conversation_is_a_row():
    said = [("human", "One?"), ("gpt", "Yes."), ("human", "Two? A. red"), ("gpt", "No")]
    turns = [{"from": who, "value": text} for who, text in said]
    records = [{"images": ["a.jpg"], "conversations": turns}, {"conversations": turns[1:2]}]
    records += [{"images": ["a.jpg", "b.jpg"], "conversations": turns[:1]}]
    one, two, silent, about_two = TASKS["any_scene"]().read_rows(records)
    assert [(x.text, x.answer, x.image_filename) for x in (one, two)] == [
        ("One?", "yes", "a.jpg"),
        ("Two? A. red", "no", "a.jpg"),
    ]
    assert "no turn" in silent.problem and "images" in about_two.problem


@pytest.mark.parametrize(
    "content",
    [
        [{"id": 2, "qas": [{"id": 5, "question": MUG}]}],
        {"image_id": 2, "qas": [{"qa_id": 5, "question": MUG}]},
        {"imageId": 2, "questions": [{"questionId": 5, "question": MUG}]},
        [{"id": 9, "image_id": 2, "qa_pairs": [{"qa_id": 5, "question": MUG}]}],
    ],
)
def test_a_group_gives_its_picture_to_its_questions(tmp_path, content):
    (row,) = read_questions(write_json(tmp_path / "q.json", content))
    assert (row.question_id, row.image_index, row.text) == (5, 2, MUG)


@pytest.mark.parametrize("given_as", ["file", "folder", "zips", "one zip"])
def test_vqa_s_questions_find_their_annotations(tmp_path, given_as):
    asked = [{"image_id": 1, "question": MUG, "question_id": n} for n in (1000, 1001, 1002)]

    def annotations(*colors):
        rows = [
            {"question_id": 1001 - n, "image_id": 1, "answer_type": "other"}
            | {"answers": [{"answer": color}] * 10}
            for n, color in enumerate(colors)
        ]
        return {"info": {}, "annotations": rows}

    files = {
        "v2_OpenEnded_mscoco_val2014_questions": {"data_type": "mscoco", "questions": asked},
        "v2_mscoco_val2014_annotations": annotations("red", "blue"),
        "v2_zother_annotations": annotations("pink", "pink"),
    }
    for stem, content in files.items():
        if "zip" in given_as:
            name = "all" if given_as == "one zip" else stem
            with zipfile.ZipFile(tmp_path / f"{name}.zip", "a") as archive:
                archive.writestr(f"{stem}.json", json.dumps(content))
        else:
            write_json(tmp_path / f"{stem}.json", content)
    path = tmp_path if given_as == "folder" else min(tmp_path.iterdir())
    assert [(x.question_id, x.answer, len(x.votes), x.kind) for x in read_questions(path)] == [
        (1000, "blue", 10, "other"),
        (1001, "red", 10, "other"),
        (1002, None, 0, None),
    ]


@given(st.text("0123456789", min_size=1, max_size=25), st.sampled_from(["id", "Question ID"]))
def test_an_id_is_kept_exactly(tmp_path_factory, digits, key):
    folder = tmp_path_factory.getbasetemp()
    (folder / "ids.csv").write_text(f"{key},question\n{digits},{MUG}\n")
    write_lines(folder / "ids.jsonl", [{key: x, "question": 3} for x in (digits, int(digits))])
    rows = [*read_questions(folder / "ids.csv"), *read_questions(folder / "ids.jsonl")]
    assert [row.question_id for row in rows] == [digits, digits, int(digits)]


def test_rows_from_pandas_read_as_its_files_do(tmp_path):
    frame = pd.DataFrame(
        {
            "Question": [MUG, "How many?", None],
            "Image ID": [1, 2, None],
            "question_id": [7, None, 9],
            "answers": [["blue"] * 10, None, None],
            "answer": [None, 2, None],
        }
    )
    frame.to_parquet(tmp_path / "q.parquet")
    frame.convert_dtypes().to_csv(tmp_path / "q.csv")
    again = pd.read_parquet(tmp_path / "q.parquet")
    read = [read_questions(path) for path in tmp_path.iterdir()]
    for table in (frame, again, again.convert_dtypes()):
        read.append(TASKS["any_scene"]().read_rows(row.to_dict() for _, row in table.iterrows()))
    for one, two, bad in read:
        assert (str(one.question_id), str(one.image_index), len(one.votes)) == ("7", "1", 10)
        assert (two.question_id, two.answer, bad.problem) == (None, "2", 'no "question" text')


def test_every_task_reads_rows_in_memory():
    story = row_of("stories", context=["Ann left.", "Bo ran."], answer="Ann", task=1, id="01")
    assert (story.story, story.answer, story.kind) == (("Ann left.", "Bo ran."), "Ann", "qa1")
    assert story.question_id == "01"
    total = row_of("arithmetic", question="2 + 3 = 5")
    assert (total.text, total.answer, total.kind) == ("2 + 3", "5", "2 numbers")
    counted = row_of("clevr", program=[{"function": "count"}], image_index=np.int64(3))
    assert (counted.kind, counted.image_index) == ("count", 3)
    (bad,) = TASKS["clevr"]().read_rows([MUG])
    assert (bad.place, bad.problem) == ("row 1", "must be a JSON object or a dict, not str")


@pytest.mark.parametrize(
    ("given_answer", "stored"),
    [
        ("mug", "a mug"),
        ("tray", "The tray."),
        ("t shirt", "T-shirt"),
        ("dont walk", "Don\u2019t walk!"),
        ("2 dogs", "two dogs"),
        ("1000", "1,000"),
        ("4.5", "4.50"),
        ("cafe", "Caf\u00e9"),
        ("red, white", "red white"),
        ("kettle, mug", "a mug, the kettle"),
    ],
)
def test_answers_are_normalised_as_in_vqa(given_answer, stored):
    assert is_same_answer(given_answer, stored)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("-5", "5"),
        ("a", "the"),
        ("shelf A", "shelf"),
        ("A+", "A-"),
        ("1.5", "15"),
        ("10", "1"),
        ("?", "!"),
        ("one two", "3"),
        ("o", "0"),
    ],
)
def test_normalising_keeps_different_answers_apart(one, other):
    assert not is_same_answer(one, other)


@pytest.mark.parametrize("field", ["answer", "answers"])
@pytest.mark.parametrize(("matches", "credit"), [(0, 0), (1, 0.3), (2, 0.6), (3, 0.9), (4, 1)])
def test_ten_answers_score_as_in_vqa(field, matches, credit):
    row = row_of(**{field: ["The blue"] * matches + ["navy"] * (10 - matches)})
    assert row.credit("blue") == pytest.approx(credit)
    assert row.credit("blue, navy") == 0


@pytest.mark.parametrize(
    "fields",
    [
        {"answer": "88", "accept": ["88%"]},
        {"accept": "88 | 88%"},
        {"accept": '["88", "88%"]'},
        {"answers": ["88", "88%"]},
        {"answers": {"text": ["88", "88%", "88"]}},
    ],
)
def test_any_accepted_answer_counts(fields):
    assert [row_of(**fields).credit(x) for x in ("88", "88%", "8", None)] == [1, 1, 0, 0]


def test_a_list_answer_needs_each_item_in_any_spelling():
    row = row_of(answer="Bay Window, Skylight", items=[["Bay Window", "win_1"], "Skylight"])
    assert row.is_right("skylight, win_1")
    assert not any(map(row.is_right, ["win_1", "win_1, Bay Window", "win_1, Skylight, door"]))
    assert row_of(answer=["plate", "mug"]).is_right("mug, plate")
    assert row_of("stories", story="A.", answer=["n", "n"]).answer == "n,n"


def test_a_placeholder_is_no_stored_answer():
    assert row_of(expected="decline", answer="<declined>", accept=["<declined>"]).answer is None


def test_a_question_about_another_picture_is_refused():
    named = Catalog(Path("s.json"), [Entry(ids=("139",), name="000000000139.jpg")], "scene")
    assert named.find("139", "COCO_val2014_000000000139.jpg") == (0, ())
    unnamed = Catalog(Path("s.json"), [Entry(ids=("139",))], "scene")
    assert unnamed.find("", "0139.jpg") == (0, ())
    assert "names no picture" in unnamed.find("", "harbor.jpg").warnings[0]
    for catalog, key, name in ((named, "139", "harbor.jpg"), (unnamed, "", "140.jpg")):
        with pytest.raises(InputError, match=name):
            catalog.find(key, name)

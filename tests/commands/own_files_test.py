"""The commands, on files as people have them."""

import csv
import gzip
import io
import json
import shutil
import sys
import zipfile

import pytest

import glt_tf
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.tasks.clevr.data_choice import choose_data
from tests.support import PICTURE, SCENES, example_scenes, write_json, write_lines

CUBES, THINGS = "How many cubes are there?", "How many things are there?"


@pytest.fixture
def predict(command, tmp_path):
    def run(**flags):
        result = command("predict", output=tmp_path / "out.txt", **flags)
        assert result.status == 0, result.err
        return (tmp_path / "out.txt").read_text().splitlines(), result.err

    return run


def unnumbered(scene):
    return {"objects": scene["objects"]}


def test_a_stray_picture_changes_no_answer(predict, tmp_path):
    folder = shutil.copytree(PICTURE.parent, tmp_path / "images")
    shutil.copy(PICTURE, folder / "scene_0 (1).png")
    rows = [{"image_index": 1, "question": THINGS}, {"image": "scene_0.png", "question": CUBES}]
    assert predict(questions=write_lines(tmp_path / "q.jsonl", rows), images=folder) == (
        ["3", "2"],
        "",
    )


def test_names_that_differ_are_refused(command, tmp_path):
    scenes = [example_scenes()[0] | {"image_filename": "render_a.png"}]
    row = {"image_index": 0, "image_filename": "render_b.png", "question": CUBES}
    status, _, err = command(
        "predict",
        questions=write_lines(tmp_path / "q.jsonl", [row]),
        scenes=write_json(tmp_path / "s.json", scenes),
        output=tmp_path / "out.txt",
    )
    assert status == 2 and "render_a.png" in err and "render_b.png" in err


def test_packed_tables_and_scenes(predict, tmp_path):
    with zipfile.ZipFile(tmp_path / "q.zip", "w") as archive:
        archive.writestr("q.csv", f"Image_Index;Question\r\n0;{CUBES}\r\n1;{THINGS}\r\n")
    (tmp_path / "s.json.gz").write_bytes(gzip.compress(SCENES.read_bytes()))
    assert predict(questions=tmp_path / "q.zip", scenes=tmp_path / "s.json.gz")[0] == ["2", "3"]


def test_plain_questions_about_one_scene_or_picture(predict, command, tmp_path):
    questions = write_lines(tmp_path / "q.txt", [CUBES, "", THINGS])
    alone = write_json(tmp_path / "s.json", unnumbered(example_scenes()[0]))
    for about in ({"scenes": alone}, {"image": PICTURE}, {"scenes": SCENES, "image_index": 0}):
        assert predict(questions=questions, **about) == (["2", "5"], "")
    result = command("predict", questions=questions, scenes=SCENES, output=tmp_path / "out.txt")
    assert result.status == 2 and "name one" in result.err
    assert "Answer: 2" in command("ask", scenes=alone, question=CUBES).out


def test_a_folder_with_a_file_for_each_scene(predict, tmp_path):
    (tmp_path / "scenes").mkdir()
    for number, scene in enumerate(example_scenes(), 3):
        write_json(tmp_path / "scenes" / f"shot_{number}.json", unnumbered(scene))
    rows = [{"image_index": 4}, {"image_filename": "shot_3.png"}]
    questions = write_lines(tmp_path / "q.jsonl", [row | {"question": THINGS} for row in rows])
    assert predict(questions=questions, scenes=tmp_path / "scenes") == (["3", "5"], "")


def test_story_records(predict, command, tmp_path):
    row = {"passage": "Mary went to the garden.", "question": "Where is Mary?", "task": 1}
    assert predict(questions=write_lines(tmp_path / "q.jsonl", [row]))[0] == ["garden"]
    with zipfile.ZipFile(tmp_path / "story.docx", "w") as archive:
        archive.writestr("word/document.xml", row["passage"])
    result = command("ask", story=tmp_path / "story.docx", question=row["question"])
    assert result.status == 2 and "not a text file" in result.err


def test_a_table_of_answers(command, tmp_path):
    rows = [{"image_index": 0, "question": text} for text in (CUBES, "=Who are you?")]
    questions, output = write_lines(tmp_path / "q.jsonl", rows), tmp_path / "out.csv.gz"
    result = command("predict", questions=questions, scenes=SCENES, output=output)
    with gzip.open(output, "rt", encoding="utf-8-sig") as file:
        first, second = csv.DictReader(file)
    assert (first["answer"], first["declined"]) == ("2", "")
    assert second["question"] == "'=Who are you?" and second["declined"]
    assert (second["answer"], second["confidence"]) == ("unknown", "")
    assert "1 of 2 answers are in doubt" in result.err


def test_stored_answers_in_other_words(command, tmp_path):
    stored = {"Is there a cube?": "Yes.", CUBES: "two", "What shape is the red thing?": "ball"}
    rows = [{"image_index": 0, "question": text, "answer": x} for text, x in stored.items()]
    result = command("evaluate", questions=write_lines(tmp_path / "q.jsonl", rows), scenes=SCENES)
    assert "Accuracy: 100.00% on 3" in result.out and not result.err
    write_lines(tmp_path / "q.jsonl", [rows[0] | {"answer": "pyramid"}])
    assert '"pyramid"' in command("evaluate", questions=tmp_path / "q.jsonl", scenes=SCENES).err


def test_closure_s_folder_as_published(command, tmp_path):
    folder, row = tmp_path / "closure", {"image_index": 0, "question": CUBES}
    folder.mkdir()
    for stem, answers in (("or_mat_val", "2"), ("or_mat_test", "21"), ("closure_train", "111")):
        write_json(folder / f"{stem}.json", {"questions": [row | {"answer": x} for x in answers]})
    (folder / "vocab.json").symlink_to("../nowhere.json")
    command("evaluate", questions=folder, scenes=SCENES, report=tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert {name: x["accuracy"] for name, x in report["by_split"].items()} == {
        "val": 1,
        "test": 0.5,
    }
    assert (report["accuracy"], report["mean_over"]) == (0.75, "templates")


def test_piped_questions_are_not_taken_for_replies(command, monkeypatch):
    vague = "What color is the cube"
    lines = [vague, "how many red spheres are there", vague, "Is there a green cylinder"]
    lines += [vague, "the shiny one", vague, "Сколько кубов"]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(lines)))
    out = command("ask", "--json", scenes=SCENES, image_index=0).out
    said = [json.loads(line) for line in out.splitlines()]
    assert [x["answer"] for x in said] == [None, "1", None, "yes", None, "yellow", None, None]
    assert all(x["clarification"] for x in said[::2]) and said[-1]["declined"]


def own_data(tmp_path, rows, vocabulary=None, **settings):
    questions = write_lines(tmp_path / "q.jsonl", rows)
    given = glt_tf.DataSettings(questions=str(questions), **{"scenes": str(SCENES)} | settings)
    return choose_data(given, vocabulary or Vocabulary.build((), ()), 0)


def test_training_keeps_another_world_s_relations(tmp_path, caplog):
    texts = "Is it the thing that the crate is on?", "Is it the thing that is on the crate?"
    rows = [{"image_index": 0, "question": x, "answer": "Yes."} for x in texts]
    rows += [rows[0] | {"answer": "yes"}]
    words = own_data(tmp_path, rows).vocabulary
    assert words.encode(texts[0]) != words.encode(texts[1]) and words.answers == ("yes",)
    assert "on" in own_data(tmp_path, rows, own_words=False).vocabulary.stop_words


def test_training_joins_by_name_as_answering_does(tmp_path):
    scenes = [
        unnumbered(x) | {"image_filename": f"{n}.png"}
        for x, n in zip(example_scenes(), "ab", strict=True)
    ]
    rows = [
        {"image_filename": f"{x}.png", "question": THINGS, "answer": n} for x, n in ("b3", "a5")
    ]
    data = own_data(tmp_path, rows, scenes=str(write_json(tmp_path / "s.json", scenes)))
    for examples in (data.make_block(0), data.validation):
        batch, (answer,) = examples.batch(slice(None))
        assert data.vocabulary.answers[answer] == str(batch.num_objects[0])
    assert data.ranges.most_objects == 5

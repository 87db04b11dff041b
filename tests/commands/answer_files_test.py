"""What `predict` writes and `evaluate` scores, for the question files of public benchmarks."""

import csv
import json
from pathlib import Path

import pytest

import glt_tf
from glt_tf.core.answer import Answer
from glt_tf.data.question_reader import read_questions
from glt_tf.evaluation.report import format_report
from serving.output import write_answers
from tests.support import write_lines

FILES = Path(__file__).parent.parent / "data" / "question_files"
SCENES = FILES / "two_scenes.json"


@pytest.fixture(scope="module")
def model():
    return glt_tf.load("any_scene")


@pytest.fixture
def predict(command, tmp_path):
    def run(questions, name="out.txt", scenes=SCENES, **flags):
        output = tmp_path / name
        result = command("predict", questions=questions, scenes=scenes, output=output, **flags)
        return result, output.read_text().splitlines() if output.exists() else None

    return run


@pytest.mark.parametrize("name", ["articles", "answer_list", "ten_answers"])
def test_vqa_s_answers_score_in_full(model, name):
    assert glt_tf.evaluate_model(model, FILES / f"vqa_{name}.jsonl", SCENES)["accuracy"] == 1


def test_a_folder_of_several_layouts_is_answered_with_its_ids(predict, tmp_path):
    (tmp_path / "asked").mkdir()
    for pattern in ("gqa*", "llava*", "vg*"):
        for file in FILES.glob(pattern):
            (tmp_path / "asked" / file.name).write_bytes(file.read_bytes())
    _, lines = predict(tmp_path / "asked", "out.jsonl")
    assert [(row["question_id"], row["answer"]) for row in map(json.loads, lines)] == [
        ("07100001", "blue"),
        ("07100002", "yes"),
        ("a1", "blue"),
        (1, "blue"),
        (5, "green"),
    ]


@pytest.mark.parametrize(
    ("questions", "scenes", "cause"),
    [
        ("vg_grouped_questions.json", "one_scene.json", 'no scenes for the id "2"'),
        ("other_pictures.jsonl", "two_scenes.json", "is about harbor.jpg"),
    ],
)
def test_another_file_s_questions_are_refused(predict, questions, scenes, cause):
    result, lines = predict(FILES / questions, scenes=FILES / scenes)
    assert (result.status, lines) == (2, None) and cause in result.err


def test_a_declined_question_is_written_as_unknown(predict):
    result, lines = predict(FILES / "declined.jsonl")
    assert lines == ["blue", "unknown", "unknown", "unknown"]
    assert "declined.jsonl, lines 2, 3, 4" in result.err
    assert predict(FILES / "declined.jsonl", guess=True)[1][:3] == ["blue", "yes", "yes"]


def test_right_declined_and_wrong_are_reported_apart(model, tmp_path):
    stored = [
        ("What color is the mug?", "blue"),
        ("What color is the kettle?", "green"),
        ("Is the kettle safe?", "yes"),
        ("Is the mug expensive?", "unknown"),
        (None, "yes"),
    ]
    rows = [{"image_id": 1, "question": text, "answer": answer} for text, answer in stored]
    path = write_lines(tmp_path / "q.jsonl", [*rows, rows[2]])
    report, guessed = (glt_tf.evaluate_model(model, path, SCENES, guess=x) for x in (False, True))
    for each in (report, guessed):
        assert [each[x] for x in ("right", "declined", "wrong", "unanswered")] == [2, 2, 1, 1]
    assert (report["accuracy"], guessed["accuracy"]) == (2 / 6, 3 / 6)
    assert "Right: 2 (33.33%)  Declined: 2 (33.33%)  Wrong: 1 (16.67%)" in format_report(report)


@pytest.mark.parametrize("name", ["out.txt", "out.jsonl", "out.csv", "out.tsv"])
def test_resuming_keeps_a_declined_row_unless_its_guess_is_wanted(tmp_path, name):
    questions, output, asked = FILES / "gqa_questions.json", tmp_path / name, []
    answers = {"07100001": Answer("blue", 0.9), "07100002": Answer("no", 0.6, declined="Unsure.")}

    def ask(rows):
        for row in rows:
            asked.append(row.question_id)
            yield row, answers[row.question_id]

    def written():
        lines = output.read_text("utf-8-sig").splitlines()
        if name == "out.txt":
            return lines
        separator = "\t" if name == "out.tsv" else ","
        rows = (
            map(json.loads, lines) if "json" in name else csv.DictReader(lines, delimiter=separator)
        )
        by_id = {row["question_id"]: row["answer"] for row in rows}
        return [by_id[key] for key in answers]

    for _ in range(2):
        write_answers(questions, output, ask, True, read_questions)
        assert written() == ["blue", "unknown"] and asked == list(answers)
    write_answers(questions, output, ask, True, read_questions, guess=True)
    assert written() == ["blue", "no"] and asked[2:] == ["07100002"]

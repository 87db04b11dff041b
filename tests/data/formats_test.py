"""Tables, packed files, and the limits on them."""

import csv
import gzip
import json
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glt_tf.core import reading
from glt_tf.core.errors import InputError
from glt_tf.data.formats import json_text, records
from glt_tf.data.formats.delimited import format_row
from glt_tf.data.question import is_same_answer

CELLS = st.text(st.sampled_from('ab\u00e9 ,;\t|"\n'), max_size=6).map(lambda text: f"a{text}b")


def read(path):
    return list(records.read_records(path, "question", marker="question"))


@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=3),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([[], [["My questions"], []], [["", ""]]]),
    st.sampled_from([open, gzip.open]),
)
def test_a_table_reads_alike_however_it_is_saved(
    tmp_path_factory, rows, separator, encoding, title, opener
):
    path = tmp_path_factory.getbasetemp() / ("q.csv" if opener is open else "q.CSV.gz")
    with opener(path, "wt", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerows([*title, ["Image ID", "QUESTION"], rows[0], ["", ""], [], *rows[1:]])
    assert [record.fields for record in read(path)] == [
        {"image_id": id_, "question": text} for id_, text in rows
    ]


@pytest.mark.parametrize(
    ("row", "cause"), [("1,a, b", "more cells"), ('1,"a" b', "not a row"), ('1,"a\n2,b', "quote")]
)
def test_a_faulty_row_names_its_line(tmp_path, row, cause):
    (tmp_path / "q.csv").write_text(f"image_index,question\n0,fine\n{row}\n")
    good, bad, *later = read(tmp_path / "q.csv")
    assert [record.fields["question"] for record in later] == ["b"] * row.count("\n")
    assert good.fields["question"] == "fine"
    assert bad.place.endswith("line 3") and cause in bad.problem


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("q.csv", b"id,text\n0,a\n", 'no column "question"'),
        ("q.csv", b"question,Question\n", "two columns"),
        ("q.xlsx", b"PK", "cannot be read as a workbook"),
        ("q.parquet", b"PAR1", "cannot be read as Parquet"),
        ("q.ods", b"PK", "save it as CSV"),
        ("q.txt", b"\x89PNG\r\n\x1a\n\0\0\0\r", "not a text file"),
        ("q.json.gz", gzip.compress(b"[]" * 99, mtime=0)[:20], "cannot be unpacked"),
        ("q.zip", b"PK\x03\x04", "cannot be unpacked"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name)


def test_a_workbook_and_parquet_read_as_csv_does(tmp_path):
    rows = [["Image ID", "Question", "answer"], [7, "How full?", 0.15], [8, " Where? ", None]]
    book = openpyxl.Workbook()
    book.active.append(["Notes, on a sheet of their own"])
    sheet = book.create_sheet("asked")
    for row in [["My questions"], [], *rows]:
        sheet.append(row)
    sheet["C4"].number_format = "0%"
    book.save(tmp_path / "q.xlsx")
    frame = pd.DataFrame(rows[1:], columns=rows[0], index=[5, 3]).assign(answer=["15%", None])
    frame.to_parquet(tmp_path / "q.parquet")
    for name in ("q.xlsx", "q.parquet"):
        assert [record.fields for record in read(tmp_path / name)] == [
            {"image_id": 7, "question": "How full?", "answer": "15%"},
            {"image_id": 8, "question": "Where?"},
        ]
    assert read(tmp_path / "q.xlsx")[1].place.endswith('sheet "asked", row 5')


def test_a_zip_stands_for_its_files(tmp_path):
    path = tmp_path / "q.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("set/a.txt", "One, two?\n")
        archive.writestr("__MACOSX/set/._a.txt", "\0")
    assert [record.fields for record in read(path)] == [{"question": "One, two?"}]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("set/b.tsv", "question\nThree, four?\n")
    with pytest.raises(InputError, match=r"2 files; name one, as in .*set/a\.txt"):
        read(path)
    assert read(path / "set" / "b.tsv")[0].fields == {"question": "Three, four?"}


@pytest.mark.parametrize("small_file", [1, 1 << 20])
def test_deep_nesting_is_refused(tmp_path, monkeypatch, small_file):
    monkeypatch.setattr(json_text, "_SMALL_FILE", small_file)
    (tmp_path / "q.json").write_text('{\n"questions": ' + "[" * 50_000 + "]" * 50_000 + "}")
    with pytest.raises(InputError, match="limit of 100 levels"):
        read(tmp_path / "q.json")


@given(st.text('[]{}"\\a', max_size=8), st.integers(95, 105), st.integers(1, 9))
def test_brackets_in_text_are_no_nesting_wherever_a_piece_ends(text, depth, size):
    data = ("[" * 50 + json.dumps(text * 30) + "," + "[" * (depth - 50)).encode()
    nesting, refused = reading.Nesting(), False
    try:
        for start in range(0, len(data), size * 7):
            nesting.check(data[start : start + size * 7])
    except InputError:
        refused = True
    assert refused == (depth > reading.MAX_DEPTH)


@pytest.mark.parametrize("name", ["q.json.gz", "q.jsonl.gz", "q.csv.gz", "q.zip"])
def test_a_bomb_is_refused(tmp_path, name):
    data, path = b" " * (20 << 20), tmp_path / name
    if name.endswith(".gz"):
        path.write_bytes(gzip.compress(data))
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("q.json", data)
    with pytest.raises(InputError, match="600 times its size"):
        read(path)


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_LINE", 100)
    (tmp_path / "q.jsonl").write_text('{"question": "a"}\n' + "a" * 200)
    with pytest.raises(InputError, match="a line is over the limit"):
        read(tmp_path / "q.jsonl")


def test_a_faulty_first_row_and_a_title_shift_no_row(tmp_path):
    (tmp_path / "q.jsonl").write_text('{"meta": {"a": 1}}\n{"question": "a"}\n')
    (tmp_path / "q.txt").write_text("a\nQuestion\n")
    (tmp_path / "q.csv").write_text("Question\nscene;question\n0;a\n1;b\n")
    assert [len(read(path)) for path in sorted(tmp_path.iterdir())] == [2, 2, 2]


def test_written_text_is_no_formula():
    row = format_row(["=1+1", "@a", " +a", "-a", "-3", 0.5, None, "a\nb"])
    assert row == "'=1+1,'@a,' +a,'-a,-3,0.5,,a b"


def test_answers_score_alike_however_they_are_written():
    alike = [("yes", "Yes."), ("2", "Two"), ("21", "twenty-one"), ("sphere", "BALL"), ("0", "none")]
    alike += [("apple,milk", "Milk, apple"), ("gray", "grey."), ("1.5", "1.5."), ("$1.5", "$1.50")]
    assert all(is_same_answer(*pair) for pair in alike)
    assert not any(
        is_same_answer(*x)
        for x in [("1,200", "200,1"), ("2", "2.5"), (None, None), ("n", "n,n"), ("n,w", "w,n")]
    )

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glt_tf
from glt_tf.core.errors import InputError
from glt_tf.tasks.arithmetic import generator as arithmetic
from glt_tf.tasks.arithmetic.expressions import SYMBOLS, split_expression


def expressions(split, part, numbers, count=3000, seed=0):
    rng = np.random.default_rng(seed)
    symbols, values = arithmetic.sample_expressions(rng, split, part, numbers, count)
    return {"".join(SYMBOLS[i] for i in row): v for row, v in zip(symbols, values, strict=True)}


@pytest.mark.parametrize("numbers", [1, 3, 8, 20])
def test_values_are_pythons(numbers):
    for text, value in expressions("easy", "train", numbers, 200).items():
        assert eval(text) == value <= 100


def test_no_test_expression_is_ever_trained_on():
    """Three numbers allow so few expressions that this draws nearly all of them."""
    train, val, test = (
        expressions("easy", p, 3, 20_000, s) for s, p in enumerate(["train", "val", "test"])
    )
    assert len(train | val | test) == len(train) + len(val) + len(test) > 3000


def test_the_operation_split_flips_three_operators():
    train, test = (expressions("operation", part, 8) for part in ("train", "test"))
    seen = [[{text[i] for text in part} for part in (train, test)] for i in range(1, 15, 2)]
    assert sum(not a & b for a, b in seen) == 3
    assert sum(a == b == {"+", "*"} for a, b in seen) == 4


@given(st.text("0123456789+*x =?-.", max_size=9))
def test_text_is_an_expression_or_an_input_error(text):
    try:
        symbols = split_expression(text)
    except InputError:
        return
    assert (
        len(symbols) % 2
        and all(map(str.isdigit, symbols[::2]))
        and set(symbols[1::2]) <= {"+", "*"}
    )


def test_the_bundled_model_through_the_commands(command, tmp_path):
    assert glt_tf.load("arithmetic").answer("What is 2 + 3 x 4?").answer == "14"
    result = command("ask", question="7*8+9", html=tmp_path / "why.html")
    assert "Answer: 65" in result.out and "<svg" in (tmp_path / "why.html").read_text()

    (tmp_path / "mine.txt").write_text("2+3\n\n12 + 1\n4 * 5 + 1 =\n", "utf-16", newline="\r\n")
    result = command("predict", questions=tmp_path / "mine.txt", output=tmp_path / "out")
    assert (tmp_path / "out").read_text() == "5\n\n21\n"
    assert "line 3: not an expression" in result.err

    command("generate", task="arithmetic", output_dir=tmp_path, count=400, numbers="5,8")
    questions = tmp_path / "arithmetic_easy_test.txt"
    command("evaluate", questions=questions, report=tmp_path / "r.json")
    report = json.loads((tmp_path / "r.json").read_text())
    assert (list(report["by_group"]), report["accuracy"] > 0.98) == (
        ["5 numbers", "8 numbers"],
        True,
    )

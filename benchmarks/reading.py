"""A story model on texts that were not written for it, beside DistilBERT, and what it costs.

    python -m benchmarks.reading --data=DIR [--model=any_story] [--reference=PYTHON]

DIR has people/fairytale and people/propara. PYTHON is an interpreter that has torch and
transformers. An answer is right at a token F1 of 0.6, and sure at a confidence of 0.9. A declined
question is not right, unless it cannot be answered. Times are those of the CPU, after a warm-up.
"""

import collections
import json
import logging
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from absl import flags

import glt_tf
from glt_tf.commands import running
from glt_tf.data.question import canonical_answer, is_same_answer

FLAGS = flags.FlagValues()
flags.DEFINE_string("data", None, "The folder of the data sets.", FLAGS)
flags.DEFINE_string("model", "any_story", "A run folder or a bundled model.", FLAGS)
flags.DEFINE_string("reference", None, "The Python that runs DistilBERT.", FLAGS)
flags.DEFINE_list("sizes", ["10", "100", "1000"], "Time 30 questions on such stories.", FLAGS)

SURE, LEAST_F1 = 0.9, 0.6
DECLINED, ASKED = "<declined>", "<ask>"
_HERE = Path(__file__).parent
_WARM_UP = 14  # calls, after which a model runs as a graph

Row = dict[str, Any]


class Response(NamedTuple):
    text: str
    confidence: float
    seconds: float


def token_f1(given: str, stored: str) -> float:
    """Without regard to case, punctuation, articles or how a number is written."""
    ours, theirs = (
        collections.Counter(re.findall(r"\w+", " ".join(canonical_answer(x))))
        for x in (given, stored)
    )
    return 2 * (ours & theirs).total() / max(ours.total() + theirs.total(), 1)


def is_right(row: Row, given: str) -> bool:
    accepted = [str(x) for x in (row["answer"], *row.get("accept", ()))]
    if given in (DECLINED, ASKED) or {DECLINED, ASKED} & set(accepted):
        return given in accepted
    return any(is_same_answer(given, x) or token_f1(given, x) >= LEAST_F1 for x in accepted)


def ours(model: glt_tf.Answerer, rows: Sequence[Row]) -> Iterator[Response]:
    """One question at a time, with default settings."""
    for row in rows:
        started = time.process_time()
        (answer,) = model.answer([row["question"]], [row["story"]])
        text = ASKED if answer.clarification else answer.answer or DECLINED
        yield Response(text, answer.confidence or 0, time.process_time() - started)


def theirs(python: str, rows: Sequence[Row]) -> list[Response]:
    command = [python, str(_HERE / "reading_reference.py")]
    done = subprocess.run(
        command, input=json.dumps(rows), stdout=subprocess.PIPE, text=True, check=True
    )
    return [Response(*each) for each in json.loads(done.stdout)]


def table_row(test: str, model: str, rows: Sequence[Row], responses: Sequence[Response]) -> str:
    right = [is_right(row, x.text) for row, x in zip(rows, responses, strict=True)]
    pairs = list(zip(responses, right, strict=True))
    silent = sum(x.text in (DECLINED, ASKED) and not is_good for x, is_good in pairs)
    sure = [is_good for x, is_good in pairs if x.confidence >= SURE]
    cells = [test, len(rows), model, *(f"{100 * x / len(rows):.1f}" for x in (sum(right), silent))]
    cells += [
        f"{sure.count(False)} of {len(sure)}",
        f"{1000 * sum(x.seconds for x in responses) / len(rows):.1f}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def cost_of_story(model: glt_tf.Answerer, sentences: int, trees: bool) -> float:
    """Milliseconds for each of 30 questions that are asked together."""
    people = ["Mary", "John", "Sandra", "Daniel", "Ivan"]
    places = ["garden", "kitchen", "office", "cellar", "hallway", "bedroom"]
    story = " ".join(f"{people[i % 5]} went to the {places[i % 6]}." for i in range(sentences))
    seconds = []
    for _ in range(2):
        started = time.process_time()
        model.answer([f"Where is {name}?" for name in people] * 6, story, trees=trees)
        seconds.append(time.process_time() - started)
    return 1000 * min(seconds) / 30


def main() -> None:
    logging.disable(logging.WARNING)
    model = glt_tf.load(FLAGS.model)
    for trees in (True, False) * _WARM_UP:
        model.answer("Where is Ann?", "Ann went to the mill.", trees=trees)
    for size in map(int, FLAGS.sizes):
        shown, alone = (cost_of_story(model, size, trees) for trees in (True, False))
        print(f"{size:,} sentences: {shown:.1f} ms a question, or {alone:.1f} with trees=False")
    files = {"Notes": _HERE / "notes_questions.jsonl"}
    if FLAGS.data:
        people = Path(FLAGS.data).expanduser() / "people"
        files["ProPara"] = people / "propara" / "dev_questions.jsonl"
        files["FairytaleQA"] = people / "fairytale" / "dev_questions.jsonl"
    print("| Test | Questions | Model | Right | Unanswered | Sure answers that are wrong | ms |")
    print("|---|---|---|---|---|---|---|")
    for test, path in files.items():
        rows = list(map(json.loads, path.read_text("utf-8").splitlines()))
        print(table_row(test, FLAGS.model, rows, list(ours(model, rows))), flush=True)
        if FLAGS.reference:
            print(table_row(test, "DistilBERT", rows, theirs(FLAGS.reference, rows)), flush=True)


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)

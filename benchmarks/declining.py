"""Counts how often each bundled model declines: when it should, and on real questions.

    python -m benchmarks.declining [--texts=question_texts.txt ...]

unanswerable.jsonl is a test set. Do not read it to change a rule.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from glt_tf.answering.choosing import Chooser
from glt_tf.commands import running
from glt_tf.data.formats.records import read_records
from glt_tf.tasks.clevr.task import Clevr

EXAMPLES = Path(__file__).parent.parent / "examples"
STORY = (
    "Mary went to the kitchen. John picked up the apple. John travelled to the garden. "
    "Sandra went to the office."
)
FLAGS = flags.FlagValues()
flags.DEFINE_multi_string("texts", [], "A file of real questions about CLEVR's scenes.", FLAGS)


def read(path: Path) -> list[dict[str, Any]]:
    return [record.fields for record in read_records(path, "question", marker="question")]


def report(questions: str, model: str, declined: Sequence[object]) -> None:
    count = sum(map(bool, declined))
    print(
        f"| {questions} | {model} | {count:,} of {len(declined):,} | {count / len(declined):.1%} |"
    )


def main() -> None:
    chooser, rows = Chooser(), read(Path(__file__).with_name("unanswerable.jsonl"))
    scene = Clevr.open_source(EXAMPLES / "scenes.json", None).objects(0)
    kitchen = json.loads((EXAMPLES / "kitchen.json").read_text("utf-8"))
    cases = {
        "clevr": (scene, ("clevr", "clevr_humans", "ask")),
        "kitchen": (kitchen, ("any_scene",)),
        "story": (STORY, ("babi", "ibabi")),
    }
    print("| Questions | Model | Declined | |\n|---|---|---|---|")
    for name, (about, models) in cases.items():
        texts = [row["question"] for row in rows if row["about"] == name]
        for model in models:
            chosen = (
                chooser.for_question(Clevr(), x, scene) if model == "ask" else chooser.open(model)
                for x in texts
            )
            answers = [own.answer([x], about)[0] for own, x in zip(chosen, texts, strict=True)]
            report(f"Unanswerable, {name}", model, [answer.declined for answer in answers])
    for path in map(Path, FLAGS.texts):
        texts = [row["question"] for row in read(path)]
        for model in ("clevr", "clevr_humans"):
            answers = chooser.open(model).answer(texts, scene, trees=False, ask_back=False)
            report(f"{path.parent.name}/{path.name}", model, [x.declined for x in answers])


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)

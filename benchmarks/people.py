"""`any_scene` on questions that were not written for it: how many are right, and how many sure.

    python -m benchmarks.people --data=DIR

DIR has people/, worlds/, gqa/, closure/ and clevr/. A declined question is not right, unless it
cannot be answered. A sure answer has a confidence of 0.9 or more, and no warning.
"""

import logging
from collections.abc import Iterator
from pathlib import Path

from absl import flags

import glt_tf
from glt_tf.commands import running
from glt_tf.core.answer import Answer, without_guess
from glt_tf.data.question import DECLINE, MISSING, Question

FLAGS = flags.FlagValues()
flags.DEFINE_string("data", None, "The folder of the data sets.", FLAGS, required=True)
flags.DEFINE_string("model", "any_scene", "A run folder or a bundled model.", FLAGS)
flags.DEFINE_list("worlds", [], "Further files named NAME_questions.jsonl, to score as one.", FLAGS)

SURE = 0.9
_LEFT_OUT = ("housing", "recipes")  # Overnight's domains that are not trained on
_UNASKED = ("GQA", "CLOSURE", "CLEVR")  # These are scored without asking back, as is usual.

Files = list[tuple[Path, Path]]  # of questions, and of their scenes


def test_sets(data: Path) -> dict[str, Files]:
    def beside(questions: Path, ending: str = "json") -> tuple[Path, Path]:
        return questions, questions.with_name(
            questions.stem.replace("questions", f"scenes.{ending}")
        )

    def dev(name: str) -> tuple[Path, Path]:
        return beside(data / "people" / name / "dev_questions.jsonl", "json.gz")

    clevr = data / "clevr/scenes/CLEVR_val_scenes.json"
    return {
        "board": [beside(data / "worlds/board_questions.jsonl")],
        "Further worlds": [beside(Path(path)) for path in FLAGS.worlds],
        "WikiTableQuestions": [dev("wtq")],
        "Overnight": [dev(f"overnight/{name}") for name in _LEFT_OUT],
        "NLVR": [dev("nlvr")],
        "farm": [beside(data / "worlds/farm_questions.jsonl")],
        "GQA": [(data / "gqa/dev_questions.json", data / "gqa/dev_sceneGraphs.json")],
        "CLOSURE": [(data / "closure", clevr)],
        "CLEVR": [(data / "clevr/questions/CLEVR_val_questions.json", clevr)],
    }


def responses(
    model: glt_tf.Answerer, files: Files, may_ask: bool = True
) -> Iterator[tuple[Question, Answer]]:
    """A row that has a reply gives it, if the model asks back."""
    for questions, scenes in files:
        rows = model.task.read_questions(questions)
        source = model.task.open_source(str(scenes), None)
        if may_ask:
            yield from ((row, final) for row, _, final in model.dialogues(rows, source))
        else:
            yield from model.answer_rows(rows, source)


def table_row(name: str, found: list[tuple[Question, Answer]]) -> str:
    right = guessed = silent = sure = sure_and_wrong = 0
    for question, response in found:
        given = without_guess(response).answer
        is_answerable = question.expected not in (MISSING, DECLINE)
        is_right = question.is_right(given) if is_answerable else given is None
        is_sure = given is not None and (response.confidence or 0) >= SURE and not response.warnings
        right += is_right
        guessed += is_right or (is_answerable and question.is_right(response.answer))
        silent += given is None and not is_right
        sure, sure_and_wrong = sure + is_sure, sure_and_wrong + (is_sure and not is_right)
    shares = (f"{100 * count / len(found):.1f}" for count in (right, guessed, silent))
    return f"| {name} | {len(found):,} | {' | '.join(shares)} | {sure_and_wrong} of {sure} |"


def main() -> None:
    logging.disable(logging.WARNING)
    model = glt_tf.load(FLAGS.model)
    print("| Test | Questions | Right | With guesses | Unanswered | Sure answers that are wrong |")
    print("|---|---|---|---|---|---|")
    for name, files in test_sets(Path(FLAGS.data)).items():
        if files:
            found = list(responses(model, files, may_ask=name not in _UNASKED))
            print(table_row(name, found), flush=True)


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)

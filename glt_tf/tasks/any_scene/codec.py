"""Questions about labelled scenes as tensors: the question's words, and their sheet."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.core.iterables import cut
from glt_tf.data.codec import Codec, Result, Row
from glt_tf.data.doubts import warned
from glt_tf.data.objects import NOTHING, Objects
from glt_tf.data.probes import Probed
from glt_tf.data.request import Request
from glt_tf.data.runner import PROBE_SIGNATURE, Runner, Tensors
from glt_tf.data.task import Task
from glt_tf.explain.tree import best_tree
from glt_tf.tasks.any_scene import sheet
from glt_tf.tasks.any_scene.decoding import decode
from glt_tf.tasks.any_scene.dialogue import clarify
from glt_tf.tasks.any_scene.encoding import Sheet, stack, write_sheet
from glt_tf.tasks.any_scene.formats import as_labelled
from glt_tf.tasks.any_scene.language.linker import Linked, link
from glt_tf.tasks.any_scene.language.tokens import STRANGERS
from glt_tf.tasks.any_scene.language.words import question_words
from glt_tf.tasks.any_scene.scene import LabelledScene
from glt_tf.tasks.any_scene.unknowns import doubt_unknowns

_TREE_COST = 8  # times the cells of an answer alone
_HELD_ROWS = 1 << 15  # of sheets, which is 15 MB


@dataclasses.dataclass(frozen=True)
class SheetRow(Row):
    scene: LabelledScene
    sheet: Sheet


class SheetCodec(Codec[SheetRow]):
    """It matches the question's words to the scene's labels, for a served model too."""

    takes_pictures = True

    def __init__(self, runner: Runner, task: Task) -> None:
        super().__init__(runner)
        self._task = task

    def read(self, about: object) -> LabelledScene:
        if isinstance(about, Objects | None):
            return as_labelled(NOTHING if about is None else about)
        return as_labelled(self._task.read_scene(about))

    def check_question(self, text: str) -> None:
        question_words(text)

    def prepare(self, request: Request) -> SheetRow:
        scene = self.read(request.about)
        linked = link(question_words(request.question), scene)
        return SheetRow(request, scene, write_sheet(linked, scene))

    def size(self, row: SheetRow, trees: bool) -> tuple[int, ...]:
        """Every span is as wide as its batch's tallest sheet, which is as large as some spans."""
        spans = len(row.sheet.linked.tokens) ** 2 + 32
        return len(row.sheet.array), spans * (_TREE_COST if trees else 1)

    def encode(self, rows: Sequence[SheetRow]) -> Tensors:
        return as_tensors([row.sheet for row in rows])

    def decode(self, rows: Sequence[SheetRow], outputs: Tensors) -> list[Answer]:
        if error := next(filter(None, outputs["error"].tolist()), None):
            raise InputError(f"the served model refused a sheet: {error}; is it of this release?")
        probabilities = outputs["probabilities"]
        if "slots" in outputs:  # An export gives only the likeliest, and a list may be longer.
            if (probabilities[:, -1] >= probabilities[:, 0] / 4).any():
                return [probed.answer for probed in self._probe(rows)]
            probabilities = np.zeros((len(rows), sheet.SLOTS), np.float32)
            np.put_along_axis(probabilities, outputs["slots"], outputs["probabilities"], axis=1)
        answers = [decode(x.sheet, x.scene, p) for x, p in zip(rows, probabilities, strict=True)]
        for index, row in enumerate(rows if "splits" in outputs else ()):
            words = [token.text for token in row.sheet.linked.tokens]
            splits, weights = outputs["splits"][index, 0], outputs["module_weights"][index, 0]
            sets = outputs["denotations"][index, 0, ..., : row.sheet.objects]
            tree = best_tree(words, splits, weights, sets, outputs["modules"][index])
            answers[index] = dataclasses.replace(answers[index], tree=tree)
        return answers

    def guess(self, rows: Sequence[SheetRow], trees: bool) -> list[Answer]:
        guesses = zip(rows, super().guess(rows, trees), strict=True)
        return [self._doubt_unknowns(row, row.sheet.linked, answer) for row, answer in guesses]

    def doubt(self, row: SheetRow, guess: Answer) -> Answer:
        return self._task.doubt(guess, row.request.question, row.scene, self.runner.scope)

    def ask_back(self, row: SheetRow, guess: Answer, trees: bool) -> Answer:
        question, prober = row.request.question, functools.partial(self._probe_linked, row)
        answer, narrowed = clarify(guess, question, row.scene, row.request.replies, prober)
        answer = warned(answer, row.scene.warnings_on(question))
        if not (trees and narrowed):
            return answer
        (again,) = self.guess([_reworded(row, narrowed)], trees)
        return dataclasses.replace(answer, tree=again.tree)

    def _probe_linked(self, row: SheetRow, probes: Sequence[Linked]) -> list[Probed]:
        found = zip(probes, self._reworded_runs(self._probe, row, probes), strict=True)
        return [x._replace(answer=self._doubt_unknowns(row, own, x.answer)) for own, x in found]

    def _doubt_unknowns(self, row: SheetRow, linked: Linked, answer: Answer) -> Answer:
        guess = functools.partial(super().guess, trees=False)
        ask = functools.partial(self._reworded_runs, guess, row)
        return doubt_unknowns(answer, linked, row.scene, ask)

    def _reworded_runs(
        self, run: Callable[[list[SheetRow]], list[Result]], row: SheetRow, others: Sequence[Linked]
    ) -> Iterator[Result]:
        """Runs other questions about the row's scene, with few of their sheets held at once."""
        for part in cut(others, max(1, _HELD_ROWS // len(row.sheet.array))):
            yield from self.in_batches(run, [_reworded(row, linked) for linked in part], False)

    def _probe(self, rows: Sequence[SheetRow]) -> list[Probed]:
        outputs = self.runner.run(PROBE_SIGNATURE, self.encode(rows))
        results = zip(rows, self.decode(rows, outputs), outputs["denotation"], strict=True)
        return [Probed(answer, objects[: row.scene.count]) for row, answer, objects in results]


def as_tensors(sheets: Sequence[Sheet]) -> Tensors:
    """A word is a token, or TEXT|TOKEN if the model may have a vector for the text itself."""
    words = np.full((len(sheets), sheet.MAX_TOKENS), "", object)
    for row, own in zip(words, sheets, strict=True):
        tokens = own.linked.tokens
        row[: len(tokens)] = [
            f"{x.text}|{x.word}" if x.word in STRANGERS else x.word for x in tokens
        ]
    cells, rows = stack([own.array for own in sheets])
    return {"words": words, "sheet": cells, "num_rows": rows}


def _reworded(row: SheetRow, linked: Linked) -> SheetRow:
    return dataclasses.replace(row, sheet=write_sheet(linked, row.scene))

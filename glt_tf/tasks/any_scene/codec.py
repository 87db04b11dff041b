"""Questions about labelled scenes as tensors, for a model in this process or on a server."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence

from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.core.iterables import cut
from glt_tf.data.codec import Codec, Row
from glt_tf.data.fields import stack
from glt_tf.data.objects import NOTHING, Objects
from glt_tf.data.request import Request
from glt_tf.data.runner import DEFAULT_SIGNATURE, TRACE_SIGNATURE, Runner, Tensors
from glt_tf.data.task import Task
from glt_tf.tasks.any_scene import unknowns
from glt_tf.tasks.any_scene.decoding import Reading
from glt_tf.tasks.any_scene.dialogue import SceneDialogue, Waiting
from glt_tf.tasks.any_scene.formats import as_labelled
from glt_tf.tasks.any_scene.language.words import question_words
from glt_tf.tasks.any_scene.scene import LabelledScene
from glt_tf.tasks.any_scene.sheet import INPUTS, Sheet, cost, write_sheet

_TREE_COST = 8  # times the cells of an answer alone
_HELD = 256  # further sheets, at once


@dataclasses.dataclass(frozen=True)
class SheetRow(Row):
    """`found` holds its `Reading`, once it has been run."""

    scene: LabelledScene
    sheet: Sheet
    found: list[Reading] = dataclasses.field(default_factory=list)

    def asking(self, sheet: Sheet) -> "SheetRow":
        return SheetRow(self.request, self.scene, sheet)


class SheetCodec(Codec[SheetRow]):
    """It splits the question and lists the scene's labels. All that is learned is in the runner."""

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
        return SheetRow(request, scene, write_sheet(question_words(request.question), scene))

    def size(self, row: SheetRow, trees: bool) -> tuple[int, ...]:
        width, spans = cost(len(row.sheet.words), row.scene.count, len(row.sheet.arrays["edges"]))
        return width, spans * (_TREE_COST if trees else 1)

    def order(self, row: SheetRow, trees: bool) -> tuple[int, ...]:
        width, spans = self.size(row, trees)
        return width.bit_length(), spans

    def encode(self, rows: Sequence[SheetRow]) -> Tensors:
        return stack([row.sheet.arrays for row in rows], INPUTS)

    def decode(self, rows: Sequence[SheetRow], outputs: Tensors) -> list[Answer]:
        answers = []
        for row, reading in zip(rows, _readings(rows, outputs), strict=True):
            row.found[:] = [reading]
            answers.append(reading.answer(reading.tree() if "splits" in outputs else None))
        return answers

    def guess(self, rows: Sequence[SheetRow], trees: bool) -> list[Answer]:
        """It declines an answer that changes with a value which is not known."""
        answers = super().guess(rows, trees)
        trials = (
            (index, trial)
            for index, row in enumerate(rows)
            for trial in ([] if answers[index].declined else unknowns.trials(row.found[0]))
        )
        reasons: dict[int, str] = {}
        for part in cut(trials, _HELD):
            others = [rows[index].asking(trial.sheet) for index, trial in part]
            found = self.in_batches(self._run, others, False)
            for (index, trial), other in zip(part, found, strict=True):
                if unknowns.changes(rows[index].found[0], other):
                    reasons.setdefault(index, trial.reason)
        for index, row in enumerate(rows):
            if reason := reasons.get(index) or unknowns.blank(row.found[0]):
                answers[index] = dataclasses.replace(answers[index], declined=reason, object_ids=())
        return answers

    def doubt(self, row: SheetRow, guess: Answer) -> Answer:
        return self._task.doubt(guess, row.request.question, row.scene, self.runner.scope)

    def clarify(
        self,
        rows: Sequence[SheetRow],
        guesses: Sequence[Answer],
        ask_back: bool | None,
        trees: bool,
    ) -> list[Answer]:
        """The dialogues of all the rows go on side by side, and their probes share batches."""
        dialogues = {
            index: SceneDialogue(row.found[0], functools.partial(self._ask, row))
            for index, row in enumerate(rows)
            if self.may_ask(row, ask_back) and not guesses[index].error
        }
        answers = list(guesses)
        while dialogues:
            probes = []
            for index, dialogue in list(dialogues.items()):
                try:
                    answers[index] = self._respond(dialogue, rows[index], guesses[index], trees)
                    del dialogues[index]
                except Waiting as waiting:
                    probes += [(index, probe) for probe in waiting.probes]
            probed = self._answered(rows[x].asking(dialogues[x].sheet(own)) for x, own in probes)
            for (index, probe), found in zip(probes, probed, strict=True):
                dialogues[index].known[probe] = found
        return answers

    def _respond(
        self, dialogue: SceneDialogue, row: SheetRow, guess: Answer, trees: bool
    ) -> Answer:
        answer, narrowed = dialogue.respond(guess, row.request.replies)
        if not (trees and narrowed):
            return answer
        asked = [row.asking(dialogue.sheet(narrowed))]
        (again,) = _readings(asked, self.runner.run(TRACE_SIGNATURE, self.encode(asked)))
        return dataclasses.replace(answer, tree=again.tree())

    def _ask(self, row: SheetRow, sheets: Iterable[Sheet]) -> Iterator[tuple[Reading, Answer]]:
        return self._answered(map(row.asking, sheets))

    def _answered(self, rows: Iterable[SheetRow]) -> Iterator[tuple[Reading, Answer]]:
        for part in cut(rows, _HELD):
            answers = self.in_batches(functools.partial(self.guess, trees=False), part, False)
            yield from ((row.found[0], x) for row, x in zip(part, answers, strict=True))

    def _run(self, rows: Sequence[SheetRow]) -> list[Reading]:
        return _readings(rows, self.runner.run(DEFAULT_SIGNATURE, self.encode(rows)))


def _readings(rows: Sequence[SheetRow], outputs: Tensors) -> list[Reading]:
    if error := next(filter(None, outputs["error"].tolist()), None):
        raise InputError(f"the served model refused a question's tensors: {error}")
    return [
        Reading(row.sheet, row.scene, dict(zip(outputs, own, strict=True)))
        for row, *own in zip(rows, *outputs.values(), strict=True)
    ]

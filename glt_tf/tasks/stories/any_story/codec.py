"""Batches for `any_story`, and where in its story each answer stands."""

import dataclasses
from collections.abc import Sequence

from glt_tf.core.answer import Answer
from glt_tf.data.runner import Tensors, column
from glt_tf.tasks.stories.codec import StoryCodec, StoryRow
from glt_tf.tasks.stories.text import as_one_text

_CHARACTER_COST = 12  # cells
_LEAD = "\N{NO-BREAK SPACE}"  # keeps an export from taking a first number for that of a line


class AnyStoryCodec(StoryCodec):
    def size(self, row: StoryRow, trees: bool) -> tuple[int, ...]:
        return (_CHARACTER_COST * (sum(map(len, row.story)) + len(row.request.question)),)

    def encode(self, rows: Sequence[StoryRow]) -> Tensors:
        inputs = super().encode(rows)
        if not self.runner.vocabulary:
            inputs["story"] = column(_LEAD + as_one_text(row.story) for row in rows)
        return inputs

    def decode(self, rows: Sequence[StoryRow], outputs: Tensors) -> list[Answer]:
        answers, lead = super().decode(rows, outputs), 0 if self.runner.vocabulary else len(_LEAD)
        for index, end in enumerate(outputs.get("span_end", ())):  # The open CAN has none.
            if end and not answers[index].error:
                span = rows[index].story.span(
                    int(outputs["span_start"][index]) - lead, int(end) - lead
                )
                answers[index] = dataclasses.replace(answers[index], span=span)
        return answers

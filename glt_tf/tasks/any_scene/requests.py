"""The tensors that go to a served model for labelled scenes."""

from collections.abc import Sequence
from typing import Any

from glt_tf.tasks.any_scene import sheet
from glt_tf.tasks.any_scene.encoding import Sheet, stack, write_sheet
from glt_tf.tasks.any_scene.language.linker import link
from glt_tf.tasks.any_scene.language.tokens import STRANGERS
from glt_tf.tasks.any_scene.language.words import question_words
from glt_tf.tasks.any_scene.scene import LabelledScene, Relation, Thing

BEST_SLOTS = 32  # that the default signature returns
MAX_ROWS = sheet.MAX_EDGES // sheet.EDGES_PER_ROW


def sample_sheets() -> list[Sheet]:
    """Two rows, to warm a server up with."""
    scene = LabelledScene.of([Thing("cup"), Thing("table")], [Relation(0, "on", 1)])
    texts = "What is on the table?", "Count the cups."
    return [write_sheet(link(question_words(text), scene), scene) for text in texts]


def as_request(sheets: Sequence[Sheet]) -> dict[str, Any]:
    words = [
        [f"{x.text}|{x.word}" if x.word in STRANGERS else x.word for x in own.linked.tokens]
        for own in sheets
    ]
    cells, rows = stack([own.array for own in sheets])
    padded = [[*own, *[""] * (sheet.MAX_TOKENS - len(own))] for own in words]
    return {"words": padded, "sheet": cells, "num_rows": rows}

"""A question as a training example: a generated one with its tags, or one about a picture."""

from collections.abc import Mapping, Sequence

import numpy as np

from glt_tf.data.detections import PHOTO_SIZE
from glt_tf.data.fields import Arrays, Field, FieldExamples
from glt_tf.tasks.photos import tags
from glt_tf.tasks.photos.generator.grammar import spans
from glt_tf.tasks.photos.generator.questions import Generated

TAGS = (
    "roles",
    "parts",
    "definiteness",
    "is_negated",
    "starts",
    "ends",
)  # The last two count from 1.
FIELDS = {
    "question": Field("string"),
    # Of a question about a picture:
    "objects": Field("float32", ("boxes", PHOTO_SIZE)),
    "answer": Field("string"),
    # Of a generated one. A text is given as its row in the table.
    "tags": Field("int32", ("words", len(TAGS))),
    "cuts": Field("int32", ("leaves", "leaves")),  # a phrase's left width, by width - 1 and start
    "reading": Field("int32"),
    "key": Field("int32"),  # from 1
    "counts": Field("float32", (tags.MOST_COUNTED + 1,)),
    "expected": Field("int32"),
    "names": Field("int32", ("things",)),
    "corners": Field("float32", ("things", 4)),
    "values": Field("int32", ("values",)),
    "relating": Field("int32"),
    "related": Field("float32", ("things", "things")),
}


def as_examples(rows: Sequence[Arrays]) -> FieldExamples:
    return FieldExamples.of(rows, FIELDS, "tags")


def from_generated(question: Generated, rows: Mapping[str, int]) -> Arrays:
    words = question.sentence.words
    places = [at for at, word in enumerate(words) if word.role > tags.JOINED]
    cuts = np.zeros((len(places),) * 2, np.int8)
    for start, cut, end in (
        spans(question.sentence.tree, {x: n for n, x in enumerate(places)}) if places else ()
    ):
        cuts[end - start - 1, start] = cut - start
    by_word = [
        (x.role, x.part, x.definiteness, x.is_negated, *(n + 1 for n in x.phrase or (-1, -1)))
        for x in words
    ]
    counts = np.zeros(tags.MOST_COUNTED + 1, np.int8)
    counts[list(question.sentence.counts)] = 1
    is_compared = question.reading in ("alike", "unlike")
    return {
        "question": np.array(" ".join(word.text for word in words), object),
        "tags": np.array(by_word, np.int8),
        "cuts": cuts,
        "reading": np.array(tags.READINGS.index(question.reading)),
        "key": np.array(1 + tags.COMPARED.index(question.key) if is_compared else 0),
        "counts": counts,
        "expected": np.array(rows.get(question.answer, 0)),
        "names": np.array([rows[name] for name in question.names]),
        "corners": question.boxes,
        "values": np.array([rows[value] for value in question.values], np.int32),
        "relating": np.array(question.relating),
        "related": question.related,
    }

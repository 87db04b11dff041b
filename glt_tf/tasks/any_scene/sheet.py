"""The array in which a question about a labelled scene reaches the model.

Row i holds three unrelated things: object i, what word i means, and edges 2i and 2i + 1. So a sheet
grows with objects plus edges. Each number in the question has a row after the objects', as if it
were an object with that value under every key. docs/reference/models.md describes the columns.
"""

import itertools

MAX_EDGES = 40_000  # of the relations that one question names
MAX_TOKENS = 48
RELATIONS, KEYS, OPTIONS = 6, 4, 4  # the most in one question
EDGES_PER_ROW = 2
NUM_CUES = 4

# The answers' slots. Counts from 0 follow these, and then the labels that the question may get.
YES, NO, DECLINED, NOTHING, FIRST_COUNT = range(5)
SLOTS = 4096

# The ways to read an answer off a tree's root.
TRUTHS = ("exists", "both", "all", "more", "reaches", "alike")
READINGS = (*TRUTHS, "count", "distinct", "name", "value", "choice", "commonest", "decline")


def _columns(*sizes: int) -> list[slice]:
    return list(itertools.starmap(slice, itertools.pairwise([0, *itertools.accumulate(sizes)])))


# An operator is what a phrase does to a set of objects. Its parts:
(
    NEGATES,  # whether it is a word such as "not"
    RELATES,  # whether it leads from some objects to others
    RELATION,  # which edges it follows
    KEY,  # which key it compares by
    ORDER,  # whether it keeps what is greater, equal and less under that key
    AMOUNT,  # the same three, for a count
    NUMBER,  # the count to compare with
    TALLY,  # whether that is a count of what each object is related to
    EXTREME,  # whether it is a superlative
    PLACE,  # 1 for "second", 2 for "third"
) = _columns(1, 1, RELATIONS, KEYS, 3, 3, 1, 1, 1, 1)
OPERATOR_SIZE = PLACE.stop

(
    # Of an object:
    MATCHES,  # how well each word fits it
    IS_OBJECT,
    NAME,  # its name's slot
    RANKS,  # under each key, from 1, or 0 without a value
    VALUES,  # the slot of its value under each key, or 0
    CUES,  # what tells apart labels that fit equally, where only one is wanted
    # Of a word:
    IS_OPEN,  # whether it denotes everything, as a function word does
    OPERATOR,
    ASKS,  # the key that it may ask for
    OPTION,  # which of a choice's options it is
    LABEL,  # that option's slot
    # Of the question, in the first row:
    ALLOWS,  # which of the READINGS its wording leaves open
    # Subject, object, relation and weight:
    EDGES,
) = _columns(
    MAX_TOKENS,
    1,
    1,
    KEYS,
    KEYS,
    NUM_CUES,
    1,
    OPERATOR_SIZE,
    KEYS,
    OPTIONS,
    1,
    len(READINGS),
    4 * EDGES_PER_ROW,
)
SIZE = EDGES.stop

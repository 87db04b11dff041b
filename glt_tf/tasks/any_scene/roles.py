"""What the reader can say of a word, and the ways to read an answer off a tree's root.

A role is a token of the chart's, with what its word denotes and what it does to other words'
objects. docs/reference/models.md shows them at work.
"""

from typing import NamedTuple


class Role(NamedTuple):
    """`token` is what the chart reads in the word's place.

    Attributes:
        token: Empty if the word is no leaf of its own.
        denotes: How its objects are found. Empty for every object.
        does: Parts of the `operators` that it sets.
    """

    token: str = ""
    denotes: str = ""
    does: tuple[str, ...] = ()


# How a word's objects are found:
LABEL = "label"  # they have a name or a value
VIA = "via"  # they are related to what has one: "kitchen" in "kitchen lights"
BOUND = "bound"  # their value under a key is in some order to the word's number
FLAG = "flag"  # it is true, or false: "on", "unlocked", "sold out"
PAIR = "pair"  # it is in some order to their value under another key: "below its target"
KEYED = (BOUND, FLAG, PAIR)
DENOTING = (LABEL, VIA, *KEYED)

SILENT, JOINED, STRANGE = "silent", "joined", "strange"
_PLAIN = (
    *("what", "who", "how many", "how much", "list", "count", "number", "whether", "is there"),
    *("is", "does", "has", "with", "of", "'s", "that", "than", "it", "its", "thing", ";"),
    *("and", "or", "both", "all"),
)
ROLES = {
    SILENT: Role(),  # It goes with the next leaf, and may have shaped that one's role.
    JOINED: Role(),  # It goes with the last leaf: "milk" in "oat milk".
    STRANGE: Role("<strange>", LABEL),  # It matters, and the scene has nothing like it.
    **{word: Role(word) for word in _PLAIN},
    **{word: Role(word, does=("negates",)) for word in ("not", "no", "neither", "except")},
    "also": Role("<and>"),  # between two noun phrases, of which something is asked
    "only": Role("<and>"),
    "alike": Role("<alike>"),
    "name": Role("<name>", LABEL),
    "value": Role("<value>", LABEL),
    "via": Role("<value>", VIA),
    "bound": Role("<value>", BOUND),
    "flag": Role("<value>", FLAG),
    "pair": Role("<value>", PAIR),
    "key": Role("<key>"),
    "preposition": Role("<preposition>", does=("relates",)),
    "verb": Role("<verb>", does=("relates",)),
    "participle": Role("<participle>", does=("relates",)),
    "owns": Role("<'s>", does=("relates",)),
    "where": Role("where", does=("relates",)),
    "holder": Role("<verb>", LABEL, ("relates",)),  # "room" in "which room is the coldest"
    "without": Role("<preposition>", does=("relates", "tallies", "zero")),
    "sideways": Role("<sideways>", does=("relates", "orders")),
    "more": Role("<more>", does=("relates", "orders")),
    "same": Role("<same>", does=("relates", "orders")),
    "different": Role("<different>", does=("relates", "orders")),
    "between": Role("<preposition>", does=("relates", "orders", "between")),
    "most": Role("<most>", does=("ranks", "orders", "place")),
    "ordinal": Role("<ordinal>", does=("place",)),
    "top": Role("<ordinal>", does=("place", "up to")),
    "amount": Role("<count>", does=("counts", "number")),
    "tally": Role("<count>", does=("counts", "number", "tallies")),
    "none of": Role("<count>", does=("tallies", "zero")),
    "only of": Role("<count>", does=("solely",)),
    "most of": Role("<most of>", does=("counts", "tallies", "leads")),
    "more of": Role("<more of>", does=("counts",)),
    "commonest": Role("<commonest>", does=("counts", "leads")),
}
TOKENS = tuple(dict.fromkeys(role.token for role in ROLES.values() if role.token))

TRUTHS = ("exists", "both", "all", "more", "reaches", "alike", "only")
COUNTS = ("count", "distinct", "excess")
SUMS = ("sum", "mean", "spread")
LABELS = ("values", "one", "commonest", "choice", "majority")
READINGS = (*TRUTHS, *COUNTS, *SUMS, *LABELS, "decline")

# Keys that every scene has, or every scene with positions. No scene's own key is written so.
WHICH, WHAT, KIND, ROW = "<which>", "<what>", "<kind>", "<row>"
ACROSS, DOWN, FORWARD, CENTRAL, AREA = "<across>", "<down>", "<forward>", "<central>", "<area>"
SIDE, LEVEL = "<side>", "<level>"
# Likewise, relations.
NEXT, STACKED, NEAREST = "<next>", "<stacked>", "<nearest>"
KEYS = (WHICH, WHAT, KIND, ROW, ACROSS, DOWN, FORWARD, CENTRAL, AREA, SIDE, LEVEL)
RELATIONS = (NEXT, STACKED, NEAREST)

"""The rules that match words to labels. No model runs here."""

import contextlib
import datetime
import gc
import itertools
import random
import weakref
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glt_tf import InputError
from glt_tf.core.answer import Answer
from glt_tf.data.dates import Moment
from glt_tf.tasks.any_scene import sheet
from glt_tf.tasks.any_scene.encoding import write_sheet
from glt_tf.tasks.any_scene.formats import read_scene
from glt_tf.tasks.any_scene.language import lexicon, tokens
from glt_tf.tasks.any_scene.language.linker import link
from glt_tf.tasks.any_scene.language.phrases import definite_phrases
from glt_tf.tasks.any_scene.language.words import question_words
from glt_tf.tasks.any_scene.training_data import invent
from glt_tf.tasks.any_scene.unknowns import doubt_unknowns
from tests.tasks.any_scene.scenes import MARINA, crowd, thing

SCENE = read_scene(MARINA)
BOXED = read_scene(
    MARINA | {"objects": [x | {"box": [9 * i, i, 5, i]} for i, x in enumerate(MARINA["objects"])]}
)


def linked(text, scene=SCENE):
    return link(question_words(text), scene)


@pytest.mark.parametrize(
    ("text", "objects"),
    [
        ("geese", [7, 8]),
        ("Tug Boats", [2]),
        ("boat", [2]),
        ("vessels", [0, 1, 2]),
        ("sailers", [0, 1]),
        ("wooden", [3]),
        ("insured", [0]),
        ("malta", [0, 2]),
        ("y2", [1]),
        ("yahct", [0, 1]),
        ("zebra", []),
    ],
)
def test_a_word_matches_labels_in_any_form(text, objects):
    (token,) = linked(text).tokens
    assert np.flatnonzero(token.match > 0.5).tolist() == objects


def test_a_real_word_is_not_corrected_to_a_label():
    assert linked("the goods").corrections == ()
    assert linked("the gooss").corrections == (("gooss", "goose"),)


@pytest.mark.parametrize(
    ("text", "edges"),
    [("it tows", {(2, 1)}), ("is towed by", {(1, 2)}), ("moors at", {(0, 3), (1, 4)})],
)
def test_a_verb_names_its_edges_in_either_voice(text, edges):
    found = linked(f"{text} the thing").tokens[-2].edges
    assert {pair for pair, fit in found.items() if fit > 0.5} == edges


@pytest.mark.parametrize(
    ("text", "key"), [("how old is it", "age"), ("the longest", "length"), ("over 10 m", "length")]
)
def test_adjectives_and_units_imply_keys(text, key):
    assert {x.columns[0].name for x in linked(text).tokens if x.columns} == {key}


@pytest.mark.parametrize(
    ("text", "closed"),
    [
        ("How many colors are there?", {"name", "value", "choice", "exists"}),
        ("What color is the yacht?", {"count", "exists"}),
        ("Is the yacht white?", {"count", "name", "value"}),
    ],
)
def test_the_wording_rules_out_other_kinds_of_answer(text, closed):
    assert not write_sheet(linked(text), SCENE).allowed & closed


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("Is the goose on the wooden pier?", ["wooden pier", "goose"]),
        ("How long is the yacht that the sailor is on?", ["sailor", "yacht that the sailor is on"]),
        ("What is the sailor's age?", ["sailor"]),
        ("Count the geese.", []),
    ],
)
def test_definite_phrases(text, phrases):
    words = question_words(text)
    found = definite_phrases(link(words, SCENE).tokens)
    assert [" ".join(words[x.start : x.end]) for x in found] == phrases


STORE = read_scene(
    {
        "location": "Oslo",
        "objects": [
            thing("A", "shelf", Color="Red", weight="1,5 kg", grade="A+", isLocked=True, age=3),
            thing("B", "shelf", color="red", weight="12 KG", grade="A-", state="not sealed"),
            thing(3, "caf\u00e9", weight=7, quantity=80, expiry="2031-06-01", location="yard"),
            thing("alice", "clerk", balance="-$5", expiry="2030-12-31"),
        ],
    }
)


@pytest.mark.parametrize(
    ("text", "objects"),
    [
        ("shelf A", [0]),
        ("cafe 3", [2]),
        ("Alice", [3]),
        ("A+", [0]),
        ("locked", [0]),
        ("sealed", []),
    ],
)
def test_labels_as_people_write_them(text, objects):
    (token,) = linked(f"the {text}", STORE).tokens
    assert np.flatnonzero(token.match > 0.5).tolist() == objects


def test_values_as_people_write_them():
    columns = STORE.columns
    assert columns["Color"].values[:2] == [("Red",), ("Red",)]
    assert columns["weight"].numbers[:3].tolist() == [1.5, 12, 7]
    assert columns["balance"].numbers[3] == -5
    assert [own for (own,) in columns["location"].values] == ["Oslo", "Oslo", "yard", "Oslo"]


@pytest.mark.parametrize(
    ("text", "number", "key"),
    [
        ("over 12 kg", 12, "weight"),
        ("weighing under .4", Fraction(2, 5), "weight"),
        ("with a quantity over 1.5k", 1500, "quantity"),
        ("with a quantity over two hundred and fifty", 250, "quantity"),
        ("weighing one kilo", 1, "weight"),
        (
            "with an expiry after 2031-01-01",
            Moment.of(datetime.date(2031, 1, 2)).start - 1,
            "expiry",
        ),
    ],
)
def test_numbers_as_people_write_them(text, number, key):
    found = linked(f"Count the things {text}", STORE).tokens
    assert [x.number for x in found if x.word == tokens.NUMBER] == [number]
    assert [x.columns[0].name for x in found if x.word == tokens.MORE] == [key]


def test_a_rule_that_guesses_says_so():
    def doubts(text):
        return [x.doubt or x.lacking for x in linked(text, STORE).tokens if x.doubt or x.lacking]

    assert doubts("Count the shelves over 2") == ['Took "2" to be about the key "weight".']
    assert doubts("Count the shelves in the shop") == ['Took "shop" to mean the whole scene.']
    assert "shop" in linked("Is the clerk in the shop?", STORE).unknown_words
    assert [x.lacking for x in linked("sailors over 6 kg").tokens if x.lacking] == ["weight"]
    assert linked("the quantity of the cafe", STORE).tokens[0].word == tokens.MEASURE


def test_the_generator_uses_every_token_and_repeats_itself():
    first, again = (list(itertools.islice(invent("test"), n)) for n in (4000, 50))
    assert [asked for _, asked in first[:50]] == [asked for _, asked in again]
    used = {x.word for scene, asked in first for x in linked(asked.text, scene).tokens}
    assert used == set(tokens.WORDS)


WORDS = [
    *map(" ".join, [*lexicon.FUNCTION_WORDS, *lexicon.COMPARISONS, *lexicon.SAMENESS][::3]),
    *map(" ".join, [*lexicon.PREPOSITIONS][::2]),
    *lexicon.CONTRACTED,
]
CONTENT = """
    the a , ; ? 's or and than that which what is how yacht geese white captain color age longer
    oldest towing towed by moored 3 two between over more most left leftmost one second zebra
    kind of name called made where same not has with on $ minus kg old as animal side number
"""


@settings(max_examples=1500)
@given(
    st.lists(st.sampled_from(CONTENT.split() * 4 + WORDS) | st.text(max_size=3), max_size=9),
    st.sampled_from([SCENE, BOXED, read_scene({"objects": []})]),
)
def test_any_words_give_a_sheet_or_a_clear_error(words, scene):
    with contextlib.suppress(InputError):
        found = linked(" ".join(words), scene)
        written = write_sheet(found, scene)
        assert np.isfinite(written.array).all() and written.array.shape[1] == sheet.SIZE
        assert {x.word for x in found.tokens} <= set(tokens.WORDS)
        assert all(x.text for x in found.tokens)
        assert all(x.start <= x.noun < x.end for x in definite_phrases(found.tokens))


TYPED = read_scene(
    {
        "objects": [
            thing("a", "box", weight="2 kg", price="$3", due="03/04/2031", opens="9:30", age=None),
            thing("b", "box", weight="5 m", price=None, due="04/05/2031", color="red", sold=True),
            thing("c", "lamp", weight="n/a", price="4 EUR", color=None, sold=None, size="large"),
            thing("d", "lamp", weight=7, seen="2031-06-01T09:00:00Z", size="", power_w=10**40),
        ]
    }
)
TYPED_WORDS = """box lamp red sold done doing did weight price due seen opens power size age heavier
    cheapest bigger largest latest 2031 06.2031 2031-06-01 03/04/2031 99/99/9999 june 10 9:30 pm
    1,5 1.200 0 a an hour kW g m per % \u20ac eur k million before after since from to on in at
    furlongs 2031-06-01T09:00+02:00 9999999999999999999999999999999999999999 commonest different
"""


@pytest.mark.parametrize("scene", [TYPED, STORE, BOXED], ids=["typed", "store", "boxed"])
def test_random_questions_raise_nothing_but_a_clear_error(scene):
    rng, sheets = random.Random(0), []
    keyed = [word for scale in lexicon.SCALES for part in scale for word in part[:1]]
    words = (CONTENT + TYPED_WORDS * 2).split() * 3 + WORDS + keyed

    def ask(others):
        sheets.extend(write_sheet(other, scene).array for other in others)
        return [Answer(rng.choice("ab")) for _ in others]

    for _ in range(1500):
        with contextlib.suppress(InputError):
            found = linked(" ".join(rng.choices(words, k=rng.randint(1, 9))), scene)
            doubt_unknowns(*ask([found]), found, scene, ask)
    assert len(sheets) > 1400 and all(np.isfinite(array).all() for array in sheets)


def test_large_scenes_are_not_kept():
    kept = weakref.WeakSet()
    for _ in range(5):
        kept.add(scene := read_scene(crowd(600)))
        linked("Is there a crate on the shelf?", scene)
    gc.collect()
    assert len(kept) == 2

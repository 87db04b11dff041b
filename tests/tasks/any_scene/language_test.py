"""What code does before the reader: words, numbers, keys and the labels that are offered."""

import contextlib
import datetime
import gc
import weakref
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glt_tf import InputError
from glt_tf.data.dates import Moment
from glt_tf.data.fields import stack
from glt_tf.tasks.any_scene import roles
from glt_tf.tasks.any_scene.formats import read_scene
from glt_tf.tasks.any_scene.language.labels import MAX_KEYS, MAX_LABELS
from glt_tf.tasks.any_scene.language.words import question_words
from glt_tf.tasks.any_scene.sheet import INPUTS, write_sheet
from tests.tasks.any_scene.scenes import GARBLE, MARINA, ODD_SCENES, crowd, table, thing

SCENE = read_scene(MARINA)
STORE = read_scene(
    {
        "location": "Oslo",
        "objects": [
            thing("A", "shelf", Color="Red", weight="1,5 kg", grade="A+", isLocked=True, age=3),
            thing("B", "shelf", color="red", weight="12 KG", grade="A-", state="not sealed"),
            thing(3, "caf\u00e9", weight=7, quantity=80, expiry="2031-06-01", location="yard"),
            thing("alice", "clerk", balance="-$5", expiry="2030-12-31", title="Head Clerk"),
        ],
    }
)


def sheet_of(text, scene=SCENE):
    return write_sheet(question_words(text), scene)


def key_of(sheet, name):
    return next(key for key in sheet.keys if key.name == name)


def test_words_are_split_alike_in_questions_and_labels():
    words = question_words("Isn't the batteryPct of SKU-12 over $1,200.50?")
    assert " ".join(words) == "is n't the battery pct of sku 12 over $ 1,200.50"
    scene = read_scene([{"name": "lock", "batteryPct": 3, "is_on": True}])
    assert list(sheet_of("x", scene).arrays["keys"][-2:]) == ["battery pct", "is on"]


@pytest.mark.parametrize(
    ("text", "scene", "objects"),
    [
        ("Tug Boats", SCENE, [2]),
        ("boat", SCENE, [2]),
        ("vessels", SCENE, [0, 1, 2]),
        ("sailers", SCENE, [0, 1]),
        ("malta", SCENE, [0, 2]),
        ("y2", SCENE, [1]),
        ("yahct", SCENE, [0, 1]),
        ("cafe", STORE, [2]),
        ("Alice", STORE, [3]),
        ("A+", STORE, [0]),
        ("white blood cells", read_scene(table("x", 1, 2, names=("RBC", "WBC"))), [1]),
        ("tables", read_scene(table("x", 1, 2, names=("cup", "diningtable"))), [1]),
    ],
)
def test_the_label_that_is_spelt_most_alike_is_offered_first(text, scene, objects):
    assert list(sheet_of(text, scene).labels[0].objects) == objects


def test_a_value_is_offered_for_its_initials_and_the_question_keeps_its_words():
    sheet = sheet_of("did not finish", read_scene(table("result", "won", "DNF")))
    assert (sheet.words, list(sheet.labels[0].objects)) == (("did", "not", "finish"), [1])


def test_a_word_in_several_labels_is_offered_for_them_all():
    scene = read_scene(table("title", "Oat Milk", "Milk Bread", "Rye"))
    offered = {label.words: list(label.objects) for label in sheet_of("milk", scene).labels}
    assert offered[("milk",)] == [0, 1]


def test_a_large_scene_offers_what_the_question_names():
    rows = [{"name": "row", f"key{n}": n, "owner": f"owner{n}"} for n in range(300)]
    sheet = sheet_of("key280 of owner250", read_scene(rows))
    assert (len(sheet.labels) <= MAX_LABELS, len(sheet.keys)) == (True, MAX_KEYS)
    assert list(sheet.labels[0].objects) == [250] and key_of(sheet, "key280")


def test_a_real_word_is_not_corrected_to_a_label():
    assert sheet_of("the goods").corrections == ()
    assert sheet_of("the gosoe").corrections == (("gosoe", "goose"),)


def test_values_as_people_write_them():
    columns = STORE.columns
    assert columns["Color"].values[:2] == [("Red",), ("Red",)]
    assert columns["weight"].numbers[:3].tolist() == [1.5, 12, 7]
    assert columns["balance"].numbers[3] == -5
    assert [own for (own,) in columns["location"].values] == ["Oslo", "Oslo", "yard", "Oslo"]


@pytest.mark.parametrize(
    ("values", "kind", "order"),
    [
        (("high", "Low", "critical"), "scale", [1, 0, 2]),
        (("4th, Western", "12th", "1st"), "loose number", [2, 0, 1]),
        (("1:02:00", "59:30", "7:05"), "loose number", [2, 1, 0]),
        (("June 9", "March 12", "2 May"), "date", [1, 2, 0]),
    ],
)
def test_values_that_have_an_order_of_their_own(values, kind, order):
    key = key_of(sheet_of("x", read_scene(table("x", *values))), "x")
    assert (key.type, np.argsort(key.amounts).tolist()) == (kind, order)


def test_an_object_is_named_by_its_title_or_else_by_what_tells_it_apart():
    sheet = sheet_of("x", STORE)
    which, what = ([x for (x,) in key_of(sheet, k).column.values] for k in roles.KEYS[:2])
    assert which == ["A", "B", "caf\u00e9", "Head Clerk"]
    assert what == ["A", "B", "caf\u00e9", "Head Clerk"]


@pytest.mark.parametrize(
    ("text", "key", "low"),
    [
        ("12 kg", "weight", 12),
        ("500 g", "weight", Fraction(1, 2)),
        (".4", "weight", Fraction(2, 5)),
        ("a kilo", "weight", 1),
        ("1.5k", "quantity", 1500),
        ("two hundred fifty", "quantity", 250),
        ("$3", "balance", 3),
        ("January 2, 2031", "expiry", Moment.of(datetime.date(2031, 1, 2)).start),
    ],
)
def test_numbers_as_people_write_them(text, key, low):
    sheet = sheet_of(f"over {text}", STORE)
    (bounds,) = sheet.bounds
    found = bounds[sheet.keys.index(key_of(sheet, key))]
    assert (found.low, found.obstacle) == (low, None)


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(GARBLE) | st.text(max_size=3), max_size=9),
    st.sampled_from(list(map(read_scene, ODD_SCENES))),
)
def test_any_words_give_a_sheet_or_a_clear_error(words, scene):
    with contextlib.suppress(InputError):
        tensors = stack([sheet_of(" ".join(words), scene).arrays], INPUTS)
        assert tensors["word_numbers"].max() <= tensors["numbers"].shape[1]
        assert tensors["label_keys"].max() <= tensors["keys"].shape[1]
        assert np.isfinite(tensors["members"]).all() and not np.isinf(tensors["amounts"]).any()


def test_scenes_are_not_kept():
    kept = weakref.WeakSet()
    for _ in range(3):
        kept.add(scene := read_scene(crowd(60)))
        sheet_of("Is there a crate on the shelf?", scene)
    gc.collect()
    assert len(kept) == 1

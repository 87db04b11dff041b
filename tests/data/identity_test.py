from pathlib import Path

import h5py
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glt_tf.core.errors import InputError
from glt_tf.data.identity import UNNAMED, Catalog, Entry, read_identity
from glt_tf.tasks.clevr.features import FeatureFile
from tests.support import write_features

NUMBERS = st.lists(st.integers(0, 30), min_size=1, max_size=8, unique=True)
STRAYS = st.lists(
    st.sampled_from(["scene_0 (1).png", "scene_1 copy 2.png", "thumb.png", "IMG_7.jpg"]),
    unique=True,
)


def find(catalog, **fields):
    return catalog.find(*read_identity(fields).values())


@given(NUMBERS, STRAYS, st.integers(0, 30), st.randoms())
def test_a_stray_picture_never_silently_takes_another_s_place(numbers, strays, asked, random):
    names = [f"scene_{number}.png" for number in numbers] + strays
    random.shuffle(names)
    catalog = Catalog(Path("images"), [Entry(name=name) for name in names], "image", by_name=True)
    for name in names:
        assert catalog.find(UNNAMED, name) == (names.index(name), ())
    try:
        place, warnings = catalog.find(asked)
    except InputError:
        assert asked not in numbers or asked in (2, 7)
    else:
        assert names[place] == f"scene_{asked}.png" or names[place] in warnings[0]


@given(NUMBERS, st.randoms())
def test_each_field_finds_its_own_scene_in_any_order(numbers, random):
    ids = random.sample(numbers, len(numbers))  # They collide with the indices.
    records = [
        {"image_index": n, "image_id": id_, "image_filename": f"p{n + 50}.png"}
        for n, id_ in zip(numbers, ids, strict=True)
    ]
    catalog = Catalog(Path("s.json"), list(map(Entry.of, records)), "scene")
    for place, record in enumerate(records):
        for field, value in record.items():
            assert find(catalog, **{field: value}) == (place, ())
            assert find(catalog, **{field: str(value)}) == (place, ())
        assert find(catalog, image_id=f"{record['image_id']}.0") == (place, ())
        assert find(catalog, **record) == (place, ())
        assert catalog.find(*catalog.identity(place)) == (place, ())
    for field in ("image_index", "image_id"):
        with pytest.raises(InputError, match="no scenes for"):
            find(catalog, **{field: 31})


@given(NUMBERS, st.integers(0, 30), st.integers(0, 30))
def test_an_index_and_a_name_that_disagree_are_never_joined_silently(numbers, index, named):
    catalog = Catalog(Path("s.json"), [Entry(n, name=f"p{n}.png") for n in numbers], "scene")
    if named not in numbers:
        with pytest.raises(InputError, match=f"p{named}.png|image_index {index}"):
            catalog.find(index, f"p{named}.png")
        return
    place, warnings = catalog.find(index, f"p{named}.png")
    assert numbers[place] == named
    assert bool(warnings) == (index != named)
    assert all(f"p{named}.png" in text and str(index) in text for text in warnings)


def test_order_is_used_only_with_a_warning():
    catalog = Catalog(Path("images"), [Entry(name="a.png"), Entry(name="b.png")], "image", True)
    place, (warning,) = catalog.find(1)
    assert place == 1 and "b.png" in warning
    with pytest.raises(InputError, match="name one"):
        catalog.find(UNNAMED)


def test_folders_tell_pictures_of_one_name_apart():
    entries = [Entry(name="train/1.png"), Entry(name="val/1.png"), Entry(name="val/2.png")]
    catalog = Catalog(Path("images"), entries, "image", by_name=True)
    assert catalog.find(UNNAMED, "C:\\data\\val\\1.jpg").place == 1
    for name, cause in (("1.png", "train/1.png and val/1.png"), ("train/2.png", "has val/2.png")):
        with pytest.raises(InputError, match=cause):
            catalog.find(UNNAMED, name)


@pytest.mark.parametrize(("name", "split"), [("train_features.h5", None), ("f.h5", "train")])
def test_features_of_another_split_are_refused(tmp_path, name, split):
    path = write_features(tmp_path / name, [3], size=4)
    with h5py.File(path, "r+") as file:
        file.attrs.update({"split": split} if split else {})
    assert FeatureFile(path).objects(0, "CLEVR_train_000000.png").count == 3
    with pytest.raises(InputError, match=r"CLEVR_val_000000.*train split"):
        FeatureFile(path).objects(0, "CLEVR_val_000000.png")


@pytest.mark.parametrize(
    ("source", "entry", "fields"),
    [
        ("train/f.h5", Entry(1), {"image_index": 1, "image": "CLEVR_val_000001.png"}),
        ("data/train/img", Entry(name="0.png"), {"image": "data/val/img/0.png"}),
        ("s.json", Entry(1, split="valA"), {"imageIndex": 1, "image": "CLEVR_valB_000001.png"}),
    ],
)
def test_any_sign_of_another_split_refuses_the_row(source, entry, fields):
    with pytest.raises(InputError, match="split"):
        find(Catalog(Path(source), [entry], "scene"), **fields)


def test_no_other_disagreement_passes_in_silence():
    catalog = Catalog(Path("images"), [Entry(name=f"a/p{n}.png") for n in range(2)], "image", True)
    assert "p1.png" in find(catalog, image_index=1, image="p0.png").warnings[0]
    assert "a/p0.png" in find(catalog, image="b/p0.png").warnings[0]
    trained = Catalog(Path("s.json"), [Entry(1, split="train")], "scene")
    assert "val split" in find(trained, image_index=1, split="val").warnings[0]
    for fields in ({"image": 3}, {"image_idx": 3}):
        with pytest.raises(InputError, match="is not read"):
            find(catalog, **fields)

"""Reads the part of a user's annotations that is for training, or for scoring."""

from collections.abc import Collection
from pathlib import Path

from glt_tf.core.errors import InputError
from object_detection.annotations import voc
from object_detection.annotations.annotated import Annotated, Faults, with_pictures
from object_detection.annotations.coco import read_coco


def read_annotated(
    annotations: Path, images: Path | None, split: str | None = None, exclude: Collection[str] = ()
) -> list[Annotated]:
    """From a COCO file or a VOC folder. `images` is by default the folder that holds it.

    A `split` names one of a VOC folder's lists. Without a list, "train" is all that the others
    leave. No `split` is every picture.
    """
    faults = Faults()
    if not annotations.is_dir():
        if split not in (None, "train"):
            raise InputError(f"{annotations}: a COCO file has no lists; name the {split} file")
        entries = list(read_coco(annotations, faults))
        return with_pictures(entries, images or annotations.parent, faults, exclude)
    files, lists = voc.list_files(annotations), voc.read_splits(annotations)
    ids = lists.get(split or "")
    if ids is None and split == "train":
        held_out = {*lists.get("val", ()), *lists.get("test", ())}
        ids = [id_ for id_ in lists.get("trainval", files) if id_ not in held_out]
    elif ids is None and split:
        raise InputError(f"{annotations}: has no list ImageSets/Main/{split}.txt")
    entries = list(voc.read_voc(files, list(files) if ids is None else ids, faults))
    root = voc.root_of(annotations)
    usual = root / "JPEGImages" if (root / "JPEGImages").is_dir() else root
    return with_pictures(entries, images or usual, faults, exclude)


def held_out_split(annotations: Path, *names: str) -> str | None:
    """The first of these lists that a VOC folder has."""
    lists = voc.read_splits(annotations) if annotations.is_dir() else {}
    return next((name for name in names if name in lists), None)

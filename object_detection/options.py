"""Flags that training and scoring share."""

from absl import flags


def define_annotation_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "annotations",
        None,
        "Or boxes: a file or folder in COCO, Pascal VOC, YOLO, CVAT or LabelMe format.",
        values,
    )
    flags.DEFINE_enum(
        "boxes_on",
        None,
        ["upright", "stored"],
        "The pixels that boxes were drawn on, for pictures with an EXIF orientation tag.",
        values,
    )

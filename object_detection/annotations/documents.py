"""Finds the pictures and their shapes in an XML or JSON file, whose content tells its format."""

import collections
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from glt_tf.core.errors import InputError
from glt_tf.core.reading import format_of, parse_json, require_file
from glt_tf.data.identity import as_id
from object_detection.annotations import shapes
from object_detection.annotations.annotated import Entry, Faults

_COCO_LISTS = ("images", "categories", "annotations")


def read_document(path: Path, id_: str, faults: Faults) -> list[Entry]:
    """No entries if it holds something else than annotations. `id_` stands for the file."""
    if format_of(path) == ".xml":
        root = _parse_xml(path)
        if root.tag == "annotations" and root.find("object") is None:
            return list(_cvat(root, path, id_))
        is_voc = root.tag == "annotation" or root.find("object") is not None
        return [_voc(root, path, id_)] if is_voc else []
    stored = parse_json(path)
    if not isinstance(stored, dict):
        return []
    if all(isinstance(stored.get(name), list) for name in _COCO_LISTS):
        return list(_coco(stored, path, id_, faults))
    return [_labelme(stored, path, id_)] if isinstance(stored.get("shapes"), list) else []


def _parse_xml(path: Path) -> ElementTree.Element:
    require_file(path)
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, OSError, ValueError) as error:
        raise InputError(f"{path}: invalid XML: {error}") from None
    for node in root.iter():
        node.tag = node.tag.rpartition("}")[2]  # without its namespace
    return root


def _picture_names(id_: str, given: str) -> list[str]:
    """Pictures are often renamed together with their files, whose contents then lag."""
    return [id_ + (Path(given).suffix or ".jpg"), given]


def _voc(root: ElementTree.Element, path: Path, id_: str) -> Entry:
    objects = [node for node in root.findall("object") if node.findtext("deleted") != "1"]
    names = _picture_names(id_, root.findtext("filename", "").strip())
    size = root.findtext("size/width"), root.findtext("size/height")
    first_pixel = int(root.find("object/bndbox") is not None)
    return Entry(
        id_, path, names, list(map(shapes.voc_box, objects)), size, first_pixel=first_pixel
    )


def _labelme(stored: dict[str, Any], path: Path, id_: str) -> Entry:
    objects = collections.defaultdict(list)
    for index, shape in enumerate(_rows(stored["shapes"])):
        group = shape.get("group_id")
        # The polygons of one label in a group are the visible parts of one object.
        is_part = group is not None and shape.get("shape_type") != "rectangle"
        objects[f"{group} {shape.get('label')}" if is_part else str(index)].append(shape)
    names = _picture_names(id_, str(stored.get("imagePath") or ""))
    size = stored.get("imageWidth"), stored.get("imageHeight")
    return Entry(id_, path, names, list(map(shapes.labelme_box, objects.values())), size)


def _cvat(root: ElementTree.Element, path: Path, id_: str) -> Iterator[Entry]:
    for index, image in enumerate(root.findall("image")):
        boxes = [shapes.cvat_box(x, x.get("label", "")) for x in image if x.tag != "tag"]
        size, subset = (image.get("width"), image.get("height")), image.get("subset", "")
        yield Entry(f"{id_}#{index}", path, [image.get("name", "")], boxes, size, subset)
    frames = collections.defaultdict(list)  # of a video
    for track in root.findall("track"):
        for node in track:
            if node.get("outside") != "1":
                frame = track.get("subset", ""), f"frame_{node.get('frame', ''):0>6}.png"
                frames[frame].append(shapes.cvat_box(node, track.get("label", "")))
    for (subset, name), boxes in frames.items():
        yield Entry(f"{id_}#{subset}/{name}", path, [name], boxes, subset=subset)


def _coco(stored: dict[str, Any], path: Path, id_: str, faults: Faults) -> Iterator[Entry]:
    """Ids may have gaps, and may be text."""
    images, categories, annotations = (_rows(stored[name]) for name in _COCO_LISTS)
    names = {as_id(row.get("id")): str(row.get("name") or "") for row in categories}
    boxes = collections.defaultdict(list)
    for row in annotations:
        boxes[as_id(row.get("image_id"))].append(shapes.coco_box(row, names))
    subset = path.name.partition(".")[0].rpartition("_")[2]  # as in instances_val2017.json
    for index, row in enumerate(images):
        name, size = str(row.get("file_name")), (row.get("width"), row.get("height"))
        own = boxes.pop(as_id(row.get("id")), [])
        yield Entry(f"{id_}#{index}", path, [name], own, size, subset)
    for image in boxes:
        faults.add("Images that have boxes but are not listed", f"{path}, image_id {image}")


def _rows(listed: list[Any]) -> list[dict[str, Any]]:
    return [row if isinstance(row, dict) else {} for row in listed]

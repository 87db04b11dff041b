"""A user's pictures with their boxes, from a COCO file or a Pascal VOC folder."""

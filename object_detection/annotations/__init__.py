"""A user's pictures with their boxes, in COCO, Pascal VOC, YOLO, CVAT or LabelMe format."""

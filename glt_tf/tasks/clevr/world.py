"""What CLEVR scenes are made of, and the words for it."""

ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "size": ("small", "large"),
    "color": ("gray", "red", "blue", "green", "brown", "purple", "cyan", "yellow"),
    "material": ("rubber", "metal"),
    "shape": ("cube", "sphere", "cylinder"),
}
RELATIONS = ("left", "right", "front", "behind")

SYNONYMS: dict[str, tuple[str, ...]] = {
    "small": ("small", "tiny"),
    "large": ("large", "big"),
    "rubber": ("rubber", "matte"),
    "metal": ("metal", "metallic", "shiny"),
    "cube": ("cube", "block"),
    "sphere": ("sphere", "ball"),
    "thing": ("thing", "object"),
}

MAX_SCENE_OBJECTS = 10
ANSWERS: tuple[str, ...] = (
    "no",
    "yes",
    *(str(count) for count in range(MAX_SCENE_OBJECTS + 1)),
    *(value for values in ATTRIBUTES.values() for value in values),
)

# Objects stand within this distance of the origin on both ground axes.
HALF_EXTENT = 3.0
# One object is to a side of another when it lies this much further in that direction.
RELATION_MARGIN = 0.2
# The axes of CLEVR's camera on the ground plane.
DIRECTIONS: dict[str, tuple[float, float, float]] = {
    "left": (-0.6563113, -0.7544903, 0.0),
    "right": (0.6563113, 0.7544903, 0.0),
    "front": (0.7544903, -0.6563113, 0.0),
    "behind": (-0.7544903, 0.6563113, 0.0),
    "above": (0.0, 0.0, 1.0),
    "below": (0.0, 0.0, -1.0),
}

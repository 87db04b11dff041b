from tests.support import write_json

THINGS = {"man": ["asian", "sitting"], "hat": ["red"], "chair": ["wood"], "dogs": ["small"]}
EDGES = {"man": {"wearing": "hat", "sitting on": "chair"}, "dogs": {"to the left of": "man"}}
KEYS = {"color": ["red"], "material": ["wood"], "shape": ["round"], "pose": ["sitting"]}


def write_graphs(folder):
    """A few scenes in GQA's format, with a glossary."""
    objects = {
        name: {"name": name, "attributes": values, "x": 20 * at, "y": 10, "w": 30, "h": 40}
        | {"relations": [{"name": x, "object": y} for x, y in EDGES.get(name, {}).items()]}
        for at, (name, values) in enumerate(THINGS.items())
    }
    scene = {"width": 100, "height": 100, "objects": objects}
    write_json(folder / "train_sceneGraphs.json", dict.fromkeys("123", scene))
    kinds = {"person": ["man"], "furniture": ["chair"], "clothing": ["hat"]}
    write_json(folder / "glossary.json", {"kinds": kinds, "keys": KEYS})
    return folder

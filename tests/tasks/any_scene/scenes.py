"""A small world for the tests of labelled scenes."""


def thing(id_, name, **attributes):
    return {"id": id_, "name": name, "attributes": attributes}


def edge(subject, name, target):
    return {"subject": subject, "name": name, "object": target}


MARINA = {
    "kinds": {"vessel": ["yacht", "tug boat"]},
    "synonyms": {"yacht": ["sailer"]},
    "objects": [
        thing("y1", "yacht", color="white", length=12, flag="Malta", insured=True),
        thing("y2", "yacht", color="blue", length=9.5, flag="Norway", insured=False),
        thing("t1", "tug boat", color="red", length=20, flag="Malta"),
        thing("p1", "pier", material="wood"),
        thing("p2", "pier", material="stone"),
        thing("s1", "sailor", rank="captain", age=51),
        thing("s2", "sailor", rank="deckhand", age=23),
        thing("g1", "goose", color="white"),
        thing("g2", "goose", color="gray"),
    ],
    "relations": [
        edge("y1", "moored at", "p1"),
        edge("y2", "moored at", "p2"),
        edge("t1", "towing", "y2"),
        edge("s1", "steering", "t1"),
        edge("s2", "on", "y1"),
        edge("g1", "on", "p1"),
        edge("g2", "on", "p1"),
    ],
}


def crowd(count):
    """Crates of every weight from 1, each third one red, and all but the first on a shelf."""
    crates = [
        thing(f"c{n}", "crate", weight=n, color="red" if n % 3 == 0 else "green")
        for n in range(1, count)
    ]
    edges = [edge(crate["id"], "on", "s") for crate in crates[1:]]
    return {"objects": [thing("s", "shelf"), *crates], "relations": edges}


def table(key, *values, names=("crate", "drum", "sack")):
    """One object for each value. An object with `...` lacks the key."""
    pairs = zip(names, values, strict=False)
    return {"objects": [{"name": n, "attributes": {} if v is ... else {key: v}} for n, v in pairs]}

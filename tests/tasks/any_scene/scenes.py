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


# For random questions: scenes with every sort of value, and words to draw from.
ODD_SCENES = [
    MARINA,
    MARINA | {"objects": [x | {"box": [9 * i, i, 5, i]} for i, x in enumerate(MARINA["objects"])]},
    {"objects": []},
    {
        "objects": [
            thing("a", "box", weight="2 kg", price="$3", due="03/04/2031", opens="9:30", age=None),
            thing("b", "box", weight="5 m", price=None, due="04/05/2031", color="red", sold=True),
            thing("c", "lamp", weight="n/a", price="4 EUR", color=None, sold=None, size="large"),
            thing("d", "lamp", weight=7, seen="2031-06-01T09:00:00Z", size="", power_w=10**40),
        ]
    },
]
_GARBLE = """
    the a , ; ? 's or and than that which what is how many much yacht geese white captain color age
    longer oldest towing towed by moored 3 two between over more most left leftmost one second zebra
    kind of name called made where same not has with on $ minus kg old as animal side number only
    total average difference all both neither first last next without exactly no box lamp red sold
    done weight price due seen opens power size heavier cheapest latest 2031 06.2031 2031-06-01
    03/04/2031 99/99/9999 june 10 9:30 pm 1,5 1.200 0 an hour kW g m per % \u20ac eur k million
    before after since from to in at furlongs 2031-06-01T09:00+02:00 commonest different 1990s 0th
    9999999999999999999999999999999999999999
"""
GARBLE = _GARBLE.split()

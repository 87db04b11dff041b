"""The bundled model, on values with units, dates and values that are missing."""

import datetime

from glt_tf.tasks.any_scene.formats import read_scene
from tests.tasks.any_scene.scenes import table, thing

LATEST = "Which object has the latest date?"
DOTTED = table("date", "28.01.2031", "15.06.2031", "03.11.2030")
MIXED = table("date", "2031-01-28", "2031-06-15T14:00:00Z", "2030-11-03")
STAMPS = table("date", "2031-01-28T09:30:00Z", "2031-06-15T14:00:00Z", "2030-11-03T08:15:00Z")
MONTHS = table("date", "12.2030", "06.2031", "11.2029")
EITHER_WAY = table("date", "03/04/2031", "04/03/2031", "01/01/2030")
WEIGHTS = table("weight", "500 g", "2 kg", "3 lbs")
BARE = table("weight", 3200, 140, 18)
PRICES = table("price", "$5", "\u20ac4", "$3")
LARGE = table("weight", 2**63 + 1, 2**63 + 2, 2**63)
GAP = {
    "objects": [
        thing("k", "kettle", weight=None, color="red", clean=None),
        thing("m", "mug", weight=0.4, color="blue", clean=True),
        thing("t", "tray", weight=0.7, color="n/a", clean=False),
    ]
}
MEETINGS = {
    "objects": [
        thing("a", "meeting", date="2031-01-02", time="9:00"),
        thing("b", "meeting", date="2031-01-01", time="15:00"),
    ]
}
OFFICE = {
    "objects": [thing("p", "printer"), thing("l", "laptop", weight="1.4 kg"), thing("d", "desk")],
    "relations": [["l", "on", "d"]],
}
KETTLE, TRAY = "the weight of the kettle", "the color of the tray"

ANSWERED = [
    *((scene, LATEST, "drum") for scene in (DOTTED, MIXED, STAMPS, MONTHS)),
    (table("date", datetime.date(2031, 1, 2), datetime.datetime(2031, 5, 2)), LATEST, "drum"),
    (EITHER_WAY, "Which object has the earliest date?", "sack"),
    (table("date", "12/25/68", "1/2/95", "12/9/70"), LATEST, "drum"),
    (DOTTED, "What is the date of the drum?", "15.06.2031"),
    (DOTTED, "How many things have a date after 01.02.2031?", "1"),
    (DOTTED, "How many things have a date in 2031?", "2"),
    (DOTTED, "How many things have a date after 2030?", "2"),
    (DOTTED, "How many things have a date before June 15, 2031?", "2"),
    (DOTTED, "How many things have a date on or before 15 June 2031?", "3"),
    (DOTTED, "How many things have a date from 2031-01-28 to 2031-06-15?", "2"),
    (table("date", "2031-03-31", "2031-04-01"), "How many things have a date in March?", "1"),
    (MIXED, "How many things have a date after 2031-06-15?", "0"),
    (MIXED, "How many things have a date after 2031-06-15 13:00?", "1"),
    (table("time", "9:30", "2:15 pm", "11:00"), "How many things have a time before 2 p.m.?", "2"),
    (WEIGHTS, "What is the heaviest thing?", "drum"),
    (WEIGHTS, "What is the weight of the crate?", "500 g"),
    (WEIGHTS, "Which thing weighs 0.5 kg?", "crate"),
    (WEIGHTS, "How many things are over 4 pounds?", "1"),
    (WEIGHTS, "How many things weigh between 1 and 3 kg?", "2"),
    (table("weight", "500 g", "700 g", "2 kg"), "How many things weigh more than a kilo?", "1"),
    (table("duration", "90 min", "2 h"), "How many things are longer than 1 hour 40 minutes?", "1"),
    (table("power_w", 1500, 24, 900), "How many things have a power over 1 kW?", "1"),
    (BARE, "How many things weigh over 200 kg?", "1"),
    (PRICES, "Which is cheaper, the crate or the sack?", "sack"),
    (WEIGHTS, "How many things weigh over 1/2 kg?", "2"),
    (table("duration", "59:30", "1:02:00"), "What has the longest duration?", "drum"),
    (table("price", "1.200,5", "1.300", "950"), "How many things cost over 1.250?", "1"),
    (table("rent", "$900/month", "$1,500/month"), "How many have a rent over 1k dollars?", "1"),
    (MEETINGS, "How many meetings are later than 10 am?", "1"),
    (LARGE, f"How many things weigh more than {2**63 + 1}?", "1"),
    (LARGE, "What is the weight of the heaviest thing?", str(2**63 + 2)),
    (table("is_locked", 1, 0, 1), "How many things are locked?", "2"),
    (GAP, "Which is heavier, the tray or the mug?", "tray"),
    (GAP, "Is there anything heavier than 0.5?", "yes"),
    (GAP, "Are all things heavier than 0.5?", "no"),
    (GAP, "Is there a red thing?", "yes"),
    (GAP, "What is the weight of the blue thing?", "0.4"),
    (GAP, "Is the tray clean?", "no"),
    (table("weight", ..., 0.4, 0.7), "What is the heaviest thing?", "sack"),
]
DECLINED = [
    (GAP, "Which is heavier, the kettle or the mug?", KETTLE),
    (GAP, "What is the lightest thing?", KETTLE),
    (GAP, "How many things weigh over 0.5?", KETTLE),
    (GAP, "How many things weigh between 0.5 and 0.6?", KETTLE),
    (GAP, "Does the kettle have the same weight as the mug?", KETTLE),
    (GAP, "What is the weight of the kettle?", KETTLE),
    (GAP, "What color is the thing that weighs over 5?", KETTLE),
    (GAP, "Is the tray red?", TRAY),
    (GAP, "How many things are not red?", TRAY),
    (GAP, "How many different colors are there?", TRAY),
    (GAP, "Is the kettle clean?", "of the kettle"),
    (table("insured", "NA", "yes", "no"), "Is the crate insured?", "of the crate"),
    (table("date", 20300303, 20310101), "How many things have a date after 2030?", "not dates"),
    (table("Price ($000)", 500, 2500), "How many things have a price over $1000?", "scaled"),
    *(
        (table("weight", x, 0.4, 0.7), "Is the crate heavier than the drum?", "weight of the crate")
        for x in (float("nan"), "n/a", "", "-", "tbd", ...)
    ),
    (table("weight", None, None), "Is the drum heavier than 3?", 'compare "3"'),
    (OFFICE, "Is the printer heavier than the laptop?", "weight of the printer"),
    (table("weight", 1, None, names=("box", "box")), "How many boxes weigh over 3?", "object 1"),
    (EITHER_WAY, LATEST, '"03/04/2031" has its day or its month first'),
    (MIXED, "How many things have a date after 03/04/2031?", "its day or its month first"),
    (MIXED, "How many things have a date before June 10?", "needs a year"),
    (MIXED, "How many things have a date over 5?", "scene"),
    (MONTHS, "How many things have a date after 2031-06-15?", "not exact enough"),
    (WEIGHTS, "How many things weigh over 1?", "needs a unit"),
    (WEIGHTS, "How many things weigh over 2 m?", '"2 m" cannot be compared'),
    (BARE, "How many things weigh over 2 tonnes?", "in which unit weight is"),
    (BARE, "How many things weigh over 500 g?", "in which unit weight is"),
    (PRICES, "What is the cheapest thing?", '"\u20ac4", which cannot be compared with "$5"'),
    (PRICES, "Does the crate cost more than \u00a34?", "cannot be compared"),
    *(
        (
            table("price", "50\u00a2", "$2"),
            question,
            'price as numbers or dates that compare: it has "50',
        )
        for question in ("Which has the higher price, the crate or the drum?", "What is cheapest?")
    ),
    (table("size", "2 m", "1 kg"), "Is the crate bigger than the drum?", "cannot be compared"),
]


def ask(model, cases):
    scenes, questions, _ = zip(*cases, strict=True)
    return model.answer(list(questions), list(map(read_scene, scenes)), trees=False)


def test_values_are_compared_as_what_they_are(model):
    found = zip(ANSWERED, ask(model, ANSWERED), strict=True)
    assert [(case[1:], x) for case, x in found if x.answer != case[2]] == []


def test_an_answer_that_rests_on_an_unknown_is_declined_with_the_cause(model):
    found = zip(DECLINED, ask(model, DECLINED), strict=True)
    assert [(case[1:], x) for case, x in found if case[2] not in (x.declined or "")] == []

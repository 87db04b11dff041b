"""The English that is matched by rule. It names no world's own labels."""

from typing import NamedTuple

Phrase = tuple[str, ...]


def _split(text: str) -> list[str]:
    return [" ".join(part.split()) for part in text.split(",")]


def _table(groups: dict[str, str]) -> dict[Phrase, str]:
    return {tuple(p.split()): meaning for meaning, text in groups.items() for p in _split(text)}


DETERMINERS = frozenset(_split("the, a, an, any, some, this, these, those, my, our, your"))
DETERMINERS |= {"another", "whichever"}
_FRAMES = [
    f"{preposition} {article} {noun}"
    for preposition in ("in", "of", "on", "from")
    for article in ("the", "this", "that")
    for noun in _split("picture, image, photo, photograph, scene, graph, data, list, frame")
]
_REQUESTS = """can you, could you, would you, will you, do you know, do you happen to know,
    i need to know, i want to know, i would like to know, i would love to know, i need, i want,
    i would like, i wonder, i was wondering, i am wondering, i am curious, let me know, any idea,
    do we know, may i know, can i get, can i have, could i get, could i have, may i have,
    go ahead and, quick question, just checking, i am looking for, remind me, wondering"""
_FILLERS = """please, pls, plz, kindly, thanks, thank you, hey, hi, hello, ok, okay, so, well, um,
    oh, sorry, now, right now, at the moment, at present, today, just, here, over there, still,
    also, too, else, other, others, again, anywhere, somewhere, at all, in all, in total, overall,
    altogether, all together, all told, either, itself, themselves, for me, for us, do you think,
    you think, would you say that, would you say, would you call, do you suppose, i mean, i meant,
    to be, busy, being, been, getting, happen to be, happens to be, partly, currently, current,
    actually, really, exactly, precisely, ever, then, that you see, you see, you can see, shown,
    pictured, presented, depicted, displayed, visible, listed, recorded, piece of, pieces of, item
    of, items of, article of, articles of, pair of, on it, in it, on them, in them, inside it, to
    it, to them, maybe, perhaps, on record, on site, as well, each other, one another, single,
    only, got, doing right now, taken, very, own, out here, out there, up here, up there, down
    here, down there, in here, around here, over here, sign of, signs of, i need all of them, i
    want all of them, list them all, name them all, name all of them, list all of them, list them,
    name them, name every one, name each one, name each, list each one, list every one, out, up,
    come in, comes in, showing, does this represent, on this day, the image, the photo, the
    photograph, this image, this picture, this photo, turned, switched"""

# Phrases that are a token of the model's. "" is none. A scene's label wins if it is longer.
FUNCTION_WORDS = _table(
    {
        "": f"{_REQUESTS}, {_FILLERS}, {', '.join(_FRAMES)}",
        ";": ";",
        "what": "what, which, which one, which ones, which of, which one of, what about",
        "who": "who, whom",
        "whose": "whose",
        "how": "how",
        "how many": "how many, how many of",
        "how much": "how much",
        "where": "where, whereabouts",
        "why": "why, how come, what for",
        "when": "when, what time",
        "is": "is, are, was, were, am, be, look, looks, appear, appears, seem, seems, look like, "
        "looks like",
        "does": "does, do, did, can, could",
        "will": "will, would, should, shall, must, might, may, going to",
        "there": "there, present, exist, exists",
        "is there": "might there be, could there be, "
        "is there, are there, was there, were there, there is, there are, do you see,"
        " can you see, could you see, do we have, do you have, do i have, have we got, we have, "
        "have you got, can you find, can you spot, do you spot, do you notice, does the scene "
        "have, does the scene contain, does the picture show, does the image show, does the image"
        " contain, does there exist, does the picture contain, does the picture have, do we own, "
        "do we keep, can be seen, does it look like there is, does it look like there are, we "
        "have got, can i see, would there, would there be, check for",
        "whether": "whether, if, is it true that, is it true, is it correct that, true or false, "
        "is it the case that, does it seem that, does it seem like, does it look like, confirm, "
        "does it appear that, confirm that, verify, verify that, check whether, check if, "
        "check that, see if, confirm whether, confirm if, verify whether, verify if, yes or no, "
        "am i right that, is it right that, tell me if, tell me whether, find out if, "
        "find out whether, whether or not, make sure, double check, double check that",
        "list": "describe, run me through, walk me through, talk me through, take me through, "
        "list, list out, run through, go through, read off, enumerate, tell me, tell, "
        "give me, give, show me, show, find, identify, state, report, get, get me, look up, find "
        "out, find me, check, specify, say, read me, read out, provide, fetch, print, a list of, "
        "tell us, give us, point out",
        "count": "count, count up, add up, tally, tally up",
        "number": "number of, count of, total number of, total count of, quantity of, headcount "
        "of, head count of, amount of, tally of, number, no of",
        "not": "not, never, non, no longer",
        "no": "no, none, none of, zero",
        "except": "except, except for, other than, besides, apart from, aside from, excluding, "
        "not counting",
        "neither": "neither",
        "and": "and, but, as well as, plus, yet, while",
        "or": "or, nor, and or, versus, vs",
        "both": "both, both of",
        "all": "all, all of, every, each, each of, every one of, every single",
        "that": "that",
        "it": "it, they, them, he, she, him, one of them, either of them",
        "its": "its, their, his, her",
        "you": "you, i, me, we, us",
        "than": "than, as, compared to, compared with",
        "thing": "thing, things, object, objects, item, items, something, anything, stuff, "
        "entity, entities, whatever",
        "total": "total, sum, combined, average, mean, together, difference, percentage, "
        "percent, fraction, proportion, in common, median",
    }
)
# Words that stand for two tokens.
CONTRACTED = {
    "without": ("not", "with"),
    "lacking": ("not", "with"),
    "everything": ("all", "thing"),
    "everyone": ("all", "someone"),
    "everybody": ("all", "someone"),
    "nothing": ("no", "thing"),
    "nobody": ("no", "someone"),
    "whoever": ("someone", "that"),
    "anyone": ("someone",),
    "anybody": ("someone",),
    "somebody": ("someone",),
}
SHORT_SLIPS = {"teh": "the", "hte": "the", "wat": "what", "wht": "what", "hw": "how", "hwo": "how"}
SHORT_SLIPS |= {
    "si": "is",
    "r": "are",
    "adn": "and",
    "fo": "of",
    "mny": "many",
    "mnay": "many",
    "u": "you",
}
# These are never read as a label of one word.
RESERVED = frozenset(
    _split("what, which, who, how, is, are, does, do, not, no, and, or, that, than, it, all, ;, of")
) | (DETERMINERS - {"a"})

GREATER, EQUAL, LESS = (1, 0, 0), (0, 1, 0), (0, 0, 1)
Order = tuple[int, int, int]
COMPARISONS: dict[Phrase, Order] = {
    tuple(phrase.split()): order
    for order, text in {
        GREATER: "more, more than, greater, greater than, >, exceeding, exceeds, exceed, "
        "in excess of, outnumber, outnumbers",
        LESS: "less, less than, fewer, fewer than, <",
        (1, 1, 0): "at least, no less than, no fewer than, not less than, > =, a minimum of",
        (0, 1, 1): "at most, no more than, not more than, up to, < =, a maximum of",
        EQUAL: "equal, equal to, equals, as many, as much, =",
    }.items()
    for phrase in _split(text)
}
BEFORE_NUMBER = dict.fromkeys(("over", "above", "after", "past", "beyond"), GREATER)
BEFORE_NUMBER |= dict.fromkeys(("under", "below", "before"), LESS)
BEFORE_DATE = {"since": (1, 1, 0)} | dict.fromkeys(("by", "until", "till", "through"), (0, 1, 1))
AFTER_NUMBER = dict.fromkeys(_split("more, over, above, up, greater, later, after"), GREATER)
AFTER_NUMBER |= dict.fromkeys(_split("less, fewer, under, below, earlier, before"), LESS)
SUPERLATIVES = dict.fromkeys(_split("most, maximum, max, greatest"), GREATER)
SUPERLATIVES |= dict.fromkeys(_split("least, fewest, minimum, min"), LESS)
SAMENESS = _table(
    {
        "same": "same, identical, identical to, matching, match, matches, share, shares, "
        "sharing, alike, similar, similar to, share the same, shares the same, sharing the same",
        "different": "different, differ, differs, different from, differ from, differs from, "
        "distinct, unique, different to, various",
    }
)
COMMONNESS = _table(
    {"most": "most common, commonest, most frequent, most popular", "least": "least common, rarest"}
)
NUMBERS = _split(
    "zero, one, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve, thirteen, "
    "fourteen, fifteen, sixteen, seventeen, eighteen, nineteen, twenty"
)
ROUND_NUMBERS = dict(
    zip(
        _split("thirty, forty, fifty, sixty, seventy, eighty, ninety, hundred, thousand, dozen"),
        (30, 40, 50, 60, 70, 80, 90, 100, 1000, 12),
        strict=True,
    )
)
ORDINALS = _split("first, second, third, fourth, fifth, sixth, seventh, eighth, ninth, tenth")

PREPOSITIONS = _table(
    {
        "on": "on, upon, onto, on top of, atop, aboard, on board",
        "in": "in, inside, inside of, within, into",
        "at": "at",
        "near": "near, near to, next to, beside, beside of, close to, nearby, adjacent to, "
        "closest to, nearest to, touching, alongside, by, neighboring, neighbouring, adjoining",
        "above": "above, over",
        "below": "below, under, underneath, beneath",
        "behind": "behind, behind of, in back of, hidden by, hidden behind, hiding behind",
        "front": "in front of, ahead of, before, front of",
        "left": "left of, to the left of, on the left of, on the left side of, "
        "to the left side of, at the left of",
        "right": "right of, to the right of, on the right of, on the right side of, "
        "to the right side of, at the right of",
        "with": "with",
        "of": "of",
        "'s": "'s",
        **{word: word for word in _split("to, from, for, against, around, along, across, about")},
        **{word: word for word in _split("through, between, outside, among, toward, during")},
    }
)
_SIDE_WORDS = {
    "left": "left",
    "right": "right",
    "top": "top upper",
    "bottom": "bottom lower",
    "middle": "middle center centre",
    "front": "front foreground",
    "back": "back rear background",
}
# "on the left side of the picture" and the like, by side.
SIDES = {
    tuple(f"{before} {word} {part} {frame}".split()): side
    for side, words in _SIDE_WORDS.items()
    for word in words.split()
    for before in ("", "on the", "in the", "at the", "to the", "in", "on")
    for part in ("", "side", "part", "half", "hand side")
    for frame in ("", *(frame for frame in _FRAMES if frame.startswith("of")))
    if before or word != "lower"
}
# Comparisons of place, by side.
EXTREMES = _table(
    {
        "left": "leftmost, left most, furthest left, farthest left, from the left, further left, "
        "furthest to the left, farthest to the left, on the far left, far left",
        "right": "rightmost, right most, furthest right, farthest right, from the right, far "
        "right, further right, furthest to the right, farthest to the right, on the far right",
        "top": "topmost, uppermost, from the top, highest up, higher up",
        "bottom": "bottommost, lowermost, from the bottom, lowest down, lower down",
        "middle": "most central, centermost, closest to the middle, closest to the center",
        "front": "frontmost, foremost, from the front, closest to the camera, nearest to the "
        "camera, nearest the camera, closer to the camera, nearer to the camera, closest to the "
        "front, closest to us, closest to me, closer to us, closer to me, further forward",
        "back": "backmost, rearmost, from the back, furthest back, farthest back, further back, "
        "farther back, furthest away, farthest away, further away, farther away, furthest from "
        "the camera, farthest from the camera, further from the camera, farther from the camera",
    }
)
_FAR = {"left": "left", "right": "right", "front": "front", "back": "back", "forward": "front"}
EXTREMES |= {
    tuple(form.format(word).split()): side
    for word, side in _FAR.items()
    for start in ("furthest", "farthest", "most", "all the way", "far")
    for form in (f"{start} {{}}", *(f"{start} {x} the {{}}" for x in ("to", "on", "in")), "{} most")
}
CONVERSES = {"left": "right", "above": "below", "behind": "front", "near": "near"}
CONVERSES |= {second: first for first, second in CONVERSES.items()}
LOCATIVES = ("on", "in", "at")
# Before a preposition these add little: what stands on a shelf is on it.
PLACING_VERBS = frozenset(
    _split(
        """sit, stand, lie, lay, locate, place, keep, store, park, live, rest, stay, find, put,
        situate, position, hang, stack, load, house, mount, set, be, seat, work, go, see, grow"""
    )
)
HOLDING_VERBS = frozenset(_split("have, hold, contain, carry, wear, own, house, store, include"))
VERB_SYNONYMS = [
    group.split()
    for group in _split(
        "carry hold haul transport, drive operate steer, tow pull, watch observe, "
        "fix repair mend, inspect examine check, supervise oversee manage, attach connect"
    )
]


class Scale(NamedTuple):
    """The words that imply a key. The first of `keys` that a scene records is the one."""

    keys: list[str]
    more: list[str]  # adjectives
    less: list[str]
    verbs: list[str]
    units: list[str]


_SCALES = """
    weight mass load | heavy | light | weigh | kg kgs kilo kilogram g gram lb lbs pound ton tonne
    age | old elderly eld | young new | age | year yr month
    height altitude elevation stature | tall | short | | m meter metre cm foot ft inch
    length duration distance runtime | long | short | measure | km mile minute hour day week
        m meter metre cm mm foot ft inch
    width breadth diameter | wide broad | narrow | | m meter metre cm mm foot ft inch
    depth draft draught | deep | shallow | | m meter metre cm mm foot ft inch
    thickness | thick | thin | | m meter metre cm mm foot ft inch
    size area volume capacity acreage hectare acre length weight | big large huge giant roomy
        | small little tiny | | hectare ha acre liter litre l gallon
    price cost value fee rent | expensive costly pricey dear valuable | cheap inexpensive
        affordable | cost price worth | $ \u00a3 \u20ac dollar euro usd eur
    speed velocity pace | fast quick speedy | slow | | mph kph kmh knot
    temperature temp heat | hot warm | cold cool chilly | | degree celsius c
    power horsepower strength wattage hp | powerful strong | weak | | hp watt kw
    brightness luminosity | bright | dim dark | |
    loudness noise volume | loud noisy | quiet | | db
    distance | far distant | close near | |
    fill fullness level occupancy | full | empty | | % percent
    rating score grade mark quality | good | bad | score rate | star point
    experience seniority tenure | experienced senior | junior | |
    salary wage pay income | rich | poor | earn pay |
    capacity seat | | | hold seat fit |
    year date time built | new recent late modern | old early | |
    height altitude elevation level | high | low | |
    cleanliness | clean | dirty | |
    hardness | hard | soft | |
    energy calorie | | | | calorie calory kcal
""".replace("\n        ", " ")
SCALES = [Scale(*map(str.split, line.split("|"))) for line in _SCALES.strip().splitlines()]
# These take the key that follows, as in "the highest capacity".
GENERAL_ADJECTIVES = frozenset(
    _split("high, low, large, big, small, great, good, bad, long, short, late, early")
)
SIZE_RANKS = {"tiny": -2, "huge": 2, "giant": 2, "medium": 0, "mid": 0, "average": 0, "middle": 0}

# Other words for a key that is not a scale.
KEY_WORDS = {
    "color": "color hue shade paint colored coloured painted",
    "material": "material substance",
    "shape": "shape shaped form",
    "contents": "contents content cargo contain",
    "status": "status state condition",
    "role": "role job occupation profession position title",
    "activity": "activity doing pose status state",
    "brand": "brand make manufacturer maker",
    "location": "location place position room zone site",
    "gender": "gender sex",
}
# Who "he" and "she" are, when the question has not said.
PRONOUNS = dict.fromkeys(("he", "him"), ("man", "boy", "guy"))
PRONOUNS |= dict.fromkeys(("she", "her"), ("woman", "girl", "lady"))
KIND_WORDS = ("kind", "type", "sort", "category", "class", "species", "variety")
# What an attribute without a key is taken to be, unless a glossary says otherwise.
COMMON_KEYS = {
    "color": "red orange yellow green blue purple pink brown black white gray cyan teal beige tan "
    "gold silver violet maroon turquoise navy",
    "material": "wood metal plastic glass steel rubber paper cardboard leather stone concrete "
    "brick cloth iron aluminum ceramic wool cotton",
    "shape": "round square rectangular triangular oval",
    "size": "tiny small medium large huge",
}
# Each is tried only if the scene does not use the word itself.
_SYNONYMS = """
    large big huge, small little tiny, wood wooden timber, metal metallic shiny, rubber matte,
    gold golden, wool woolen woollen, aluminum aluminium, cyan teal turquoise, purple violet,
    sphere ball round spherical, cube block box square cubic, cylinder cylindrical tube, pants
    trousers, refrigerator fridge freezer, motorcycle motorbike, airplane plane aeroplane, child
    kid, children kids, couch sofa, television tv tv-monitor, bicycle bike, phone telephone
    cellphone cell-phone mobile-phone smartphone, faucet tap, tie necktie, concrete cement, truck
    lorry, sick ill, broken damaged, vegetable veggie, donut doughnut, remote remote-control,
    traffic-light traffic-signal stoplight, father dad, mother mom mum, trash-can trash-bin
    garbage-can garbage-bin rubbish-bin, curtain drape drapery, blond blonde, t-shirt tee-shirt
    tee, racket racquet tennis-racket, watch wristwatch wrist-watch, fries french-fries, monitor
    computer-monitor, mouse computer-mouse, bathtub tub bath-tub, gift present, dock pier,
    outlet electrical-outlet power-outlet, glasses eyeglasses eye-glasses spectacles,
    street-light street-lamp, place venue, device electronic-device, nightstand night-stand,
    fire-hydrant hydrant, countertop counter-top, rock stone, sweater jumper, shop store, carpet
    rug, sidewalk pavement, laptop laptop-computer, telephone-pole utility-pole, cabinet
    cupboard, cone traffic-cone, field grass-field, bat baseball-bat, cap baseball-cap
"""
SYNONYMS = [[tuple(text.split("-")) for text in group.split()] for group in _split(_SYNONYMS)]
# Names of things that are not what their last word names.
_MISNOMERS = """hot dog, corn dog, chili dog, prairie dog, teddy bear, gummy bear, guinea pig,
    sea lion, sea horse, sea cow, sea cucumber, sea star, rocking horse, saw horse, clothes horse,
    hobby horse, pommel horse, rubber duck, flying fox, flying saucer, peanut butter, ice cream,
    egg plant, power plant, pine apple, fire fly, dragon fly, jelly fish, star fish, paper plane,
    flower bed, truck bed, river bed, toilet bowl, shower head, snow man, gravy boat, bean bag,
    air bag, time table, pony tail"""
MISNOMERS = frozenset(tuple(text.split()) for text in _split(_MISNOMERS))
# What people call a whole scene.
SETTINGS = _split(
    """area, place, site, room, building, facility, premises, property, warehouse, farm, factory,
    shop, store, office, house, yard, ward, hospital, school, lab, inventory, fleet, world"""
)
# Only a glossary can say which objects these are.
CATEGORIES = frozenset(
    _split(
        """animal, person, vehicle, furniture, clothing, food, device, appliance, tool, fruit,
        vegetable, container, machine, equipment, building, plant, utensil, drink, toy, place,
        livestock, staff, creature, bird, machinery"""
    )
)

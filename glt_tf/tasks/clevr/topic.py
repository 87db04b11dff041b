"""The words that people use about CLEVR's pictures, whether or not a model knows them."""

import re

from glt_tf.data.doubts import Topic, word_list
from glt_tf.tasks.clevr import world

_NAMES = {x for values in world.ATTRIBUTES.values() for x in values}.union(*world.SYNONYMS.values())
_THINGS = word_list("""
    anything item orb box boxes circle square barrel shape colors materials sizes round circular
    cylindrical spherical reflective dull little aqua teal turquoise gold golden silver bronze
    copper tan violet pink orange black white one most least majority dominant prevalent biggest
    largest smallest tallest shortest tiniest closest nearest farthest furthest leftmost rightmost
""")
_OTHERS = word_list("""
    able above abundant across add adjacent against align alike almost alone among amongst amount
    angle another apart appearance area around arrange away back background based because behind
    belong below beside blocked blocking bottom bounce bright brightest camera cast center central
    circumference closer clustered color colored comes common compared corner count covered covering
    covers cubed curve dark darkest describe diagonal differ difference different dimension
    direction directly distance distant distinct divide dominate duplicated each east edge either
    equal even every everything exact face fall false family far farther few fewer finish finishes
    first fit flat floor forefront foreground foremost form forward fourth frequent front get glossy
    go great greater group half height hidden hide higher hit horizontal hue identical including
    instead itself job kinds large last lay left less light lighter like likely line lone lower made
    main make match matches material matter may mean medium middle minus missing multiple name
    nature near nearer next non nonmetallic north number numerous obscure obstruct occlude occurs
    odd off often once onto opaque opposite order others outnumber own paint pair partner place
    plain plus point popular position predominant primary prime prominent put qualities quality
    quantity quarter rear reflect reflection regardless remain remove repeat represent rest right
    roll rose row rubbery screen second separate set shade shadow share sharp shine shiniest shinny
    side similar similarities similarity single size sky smooth someone south space stack straight
    subtract surface surround swap switch table take tall texture third times tone top touch toward
    true twice twin types under underneath unique unlike unobscured unobstructed upper used version
    vertical very viewer volume way west within yet
""")
_ATTRIBUTE = "(color|shape|size|material)s?"
_ANSWERABLE = rf"\b((what|which)( is the)? {_ATTRIBUTE}|how many|number of|same {_ATTRIBUTE})\b"
_MEASURES = "area|circumference|distance|height|job|name|nature|volume|width"
_OPENINGS = [
    rf"(what|which) (is|are) the (\w+ )?({_MEASURES})\b",
    r"how (much|far|long|tall|high|close|near|often|bright|dark|do|does|did|can|could|would)\b",
    r"what (do|does|did|will|would) (?!.*\b(common|share|look)\b)",
    r"(will|would|should|did|could) (?!you\b)",
    r"(what|which) \w+ (will|would|was|were)\b",
    r"is \w+ an? (color|shape|size|material|metal)$",
    r"how many (sides|edges|faces|corners)\b",
]

TOPIC = Topic(
    things=_THINGS.union(_NAMES, (f"{name}s" for name in _NAMES | _THINGS)),
    others=_OTHERS,
    answerable=re.compile(_ANSWERABLE),
    beyond=re.compile(r"\b((used|good|meant) for|the sky)$"),
    opening=re.compile("|".join(_OPENINGS)),
)

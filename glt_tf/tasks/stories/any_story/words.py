"""The English words that no dictionary can class for us. `open_can.phrases` has the tags."""

import re

CLOSED = {
    "d": "the a an another some my your our their its his every each several any this those these "
    "two three four five six seven eight nine ten",
    "h": "her",
    "o": "he she they him them it both",
    "t": "to",
    "f": "of",
    "p": "in into at on onto from with without by for toward towards through across over under "
    "above below beneath underneath behind beside near around along past up down out off about "
    "among between against via until till since during upon within beyond like than",
    "I": "outside inside",
    "H": "home upstairs downstairs indoors outdoors",
    "x": "is are was were am be been being has have had having",
    "q": "do does did will would could should might must shall may cannot",
    "K": "can",
    "R": "round",
    "&": "and",
    ",": ",",
    "P": "'s '",
    "L": "left",
    "l": "van von de der den del della da di du la le al el bin ibn ben mac",
    "j": "then before after while but so afterwards afterward later finally eventually",
    "W": "who which",
    "c": "whom whose what where when why how that there here not no never nor neither "
    "either or if because as although though whether again also too just only even still already "
    "now soon once twice always often sometimes very quite rather almost nearly all many much more "
    "most few less longer away ahead alone together instead anyway however meanwhile yesterday "
    "today tonight tomorrow currently ever yet else himself herself themselves itself you we us "
    "something anything nothing everything someone anyone somebody anybody everyone everybody "
    "nobody somewhere anywhere everywhere nowhere hers theirs please yes aside straight ago "
    "monday tuesday wednesday thursday friday saturday sunday",
    "s": "north south east west right back front first last next other one same own special bigger "
    "smaller larger afraid morning afternoon evening night color colour objects object things "
    "thing items item way early late following named called",
}
# The model reads these, but no answer begins or ends with one.
LINKING = "a an the to of in into on onto at is are was were be been and 's"
# Verbs that are seldom a thing's last word, so that they end the subject before them.
VERBS = """go give get take fit put leave carry have see eat buy find bring come move pick receive
hold keep lend borrow pass grab fetch want say tell know think"""
# They are verbs too, but not in "went to school".
NOUNS = "school market bed church"
MALE = """man boy father dad daddy son brother uncle husband grandfather grandpa grandad grandson
nephew king prince gentleman waiter mr sir lord monk postman fisherman policeman boyfriend"""
FEMALE = """woman girl mother mum mom mummy daughter sister aunt auntie wife grandmother grandma
granny nana granddaughter niece queen princess lady waitress mrs ms miss madam nun girlfriend"""
# What a thing can lie on without that being its place.
FURNITURE = """table shelf counter drawer cupboard sofa windowsill desk chair stool bench bed floor
ground wall couch rug carpet mat hook peg rack cabinet wardrobe dresser sink stove oven fridge
mantelpiece ledge sill workbench nightstand armchair seat grass sand fence door doorstep step
pillow piano bookcase bookshelf worktop countertop corner bin fire tray locker railing"""
# They are nouns too, but in "Is the ball red?" the ball's name ends before them.
ADJECTIVES = """red blue green yellow white black gray grey pink purple brown open empty full safe
clean dry wet cold warm big small little old young heavy dark tired bored"""
_SINGULARS = ((r"(..)ies$", r"\1y"), (r"(ss|x|z|ch|sh)es$", r"\1"), (r"(.[^su])s$", r"\1"))
SINGULARS = tuple((pattern, f"{ending}\x00") for pattern, ending in _SINGULARS)  # Only one applies.


def singular(word: str) -> str:
    """By the regular endings."""
    for pattern, ending in SINGULARS:
        word = re.sub(pattern, ending, word)
    return word.removesuffix("\x00")

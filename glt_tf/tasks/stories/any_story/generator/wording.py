"""The generator's words. In a pattern, (a|b) is a choice, [a] optional and *verb inflected."""

import functools
import random
import re
from collections.abc import Iterator

import lemminflect

LISTS = {
    "man": "Tom Peter Oliver Ahmed Carlos Ivan Harry Arthur Victor Edward",
    "woman": "Anna Lucy Helen Maria Sofia Alice Nina Emma Laura Fiona",
    "anyone": "Zorin Quillon Tavrik Belnor Xanti Ormu Pelko Drusk",
    "surname": "Vorley Quenby Halloway Brackett Oakes",
    "role": "farmer teacher neighbour baker nurse driver student friend colleague cousin guard",
    "his_kin": "brother son uncle father husband boy man nephew grandson",
    "her_kin": "sister daughter aunt mother wife girl woman niece grandmother",
    "place": "barn cellar library museum meadow harbour cafe garage studio lobby village tower",
    "thing": "lantern basket ticket umbrella wallet violin helmet kettle parcel magazine towel",
    "spot": "table shelf counter drawer cupboard sofa windowsill floor wall chair bed",
    "other": "dog cat baby bus phone car rain sun show shift weather music sky door "
    "window dinner traffic clock radio wind crowd journey joke "
    "lesson problem story noise curtain ceiling meal song puzzle",
    "others": "birds flowers clouds stars children dishes lights trees plants shadows",
    "time": "noon lunch dawn midnight breakfast sunset dinnertime",
    "adjective": "big small old new little heavy red blue green wooden dusty shiny"
    " empty quiet busy "
    "huge narrow dark bright broken painted crowded spare favorite nearby lovely strange",
    "color": "red blue green yellow white black brown purple pink gray",
    "mood": "happy sad angry nervous cheerful calm proud worried pleased excited sleepy curious "
    "exhausted grateful restless ready late busy delighted annoyed",
    "state": "cold warm noisy quiet lovely dull awful empty crowded hot windy sunny perfect",
    "adverb": "quickly slowly quietly carefully happily suddenly gently calmly proudly briefly "
    "immediately simply eagerly sadly",
    "move": "go go go go go walk walk move travel journey run hurry head wander drive stroll rush "
    "return come dash march climb step creep sneak jog cycle ride fly sail swim crawl race trudge "
    "drift slip retreat proceed continue cross hike sprint skip limp stride venture retire dart "
    "hop tiptoe stumble row escape flee withdraw descend pop nip shuffle amble",
    "take": "take take take get get grab grab find collect fetch buy snatch lift"
    " seize pocket steal "
    "borrow gather retrieve pack catch choose pick claim purchase grasp obtain acquire win "
    "recover pluck select receive clutch",
    "drop": "drop drop drop leave leave leave discard abandon dump lose ditch release deposit "
    "forget misplace",
    "place_it": "put put put leave leave leave set place lay drop hang toss throw dump stash store "
    "hide rest deposit stow park prop stack lean tuck spread",
    "give": "give give give give hand hand hand pass pass lend offer toss throw send sell return "
    "deliver present loan donate slip award entrust",
    "carry": "carry carry carry take take take bring bring haul drag lug move wheel transport push "
    "return deliver",
    "act": "sing laugh smile yawn sigh wait rest sleep whistle dance hum cry think frown shrug "
    "sneeze nod stretch relax cough chat read work study play pray shiver grumble talk sit "
    "hesitate listen eat cook paint write nap shout practise wave",
    "act_on": "watch admire fix open close paint clean hear notice check enjoy ignore wash mend "
    "study describe remember like hate finish polish water lock examine cook eat read write sing "
    "build repair feed answer draw discuss sweep count taste",
    "regard": "admire notice examine inspect like study want remember check describe miss need see",
    "day": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "month": "January February March April May June July August"
    " September October November December",
    "hour": "one two three four five six seven eight nine ten eleven 2 3 4 6 7 8 9 10 11",
    "number": "two three four five six seven eight nine ten twelve"
    " twenty forty 2 3 4 5 6 8 9 12 14 "
    "17 25 30 48 60 120",
    "digit": "1 2 3 4 5 6 7 8 9 10 11 12",
    "letter": "A B C D",
    "bare": "home home home work work work school upstairs upstairs downstairs outside church town "
    "bed reception college hospital backstage class camp",
    "numbered": "bay room aisle platform gate ward dock floor Room Bay Studio lab shed unit",
    "greet": "thank greet hug call phone praise tease help watch ignore scold kiss",
}
WORDS = {name: text.split() for name, text in LISTS.items()}
# Lists that are drawn from the whole vocabulary, with the tags of their words.
ANY = {"any_verb": "bB", "any_adjective": "a", "any_adverb": "r", "any_noun": "b"}
VERB_LISTS = "move take drop place_it give carry act act_on regard greet"
# These stand for further patterns.
PHRASES = {
    "<clock>": "(<hour>|<hour>|<digit>(am|pm)|<digit>:(00|15|30|45|10)|<digit> (pm|a.m.)|<time>)",
    "<past>": "(at <clock>|at <clock>|around <clock>|on <day>|on <day>|yesterday|this morning"
    "|last (night|week|<day>)|in the (morning|afternoon|evening)|on <digit> <month>|in <month>"
    "|after (lunch|dinner|breakfast)|on <day> (morning|night))",
    "<when>": "(at <clock>|at <clock>|on <day>|on <day>|tomorrow|tonight|next (week|month|<day>)"
    "|on <digit> <month>|in <month>|tomorrow morning)",
    "<price>": "($<number>|\u00a3<number>|\u00a3<digit>.50|<number> (pounds|dollars|euros|coins))",
}
PAST, PRESENT, PERFECT, PAST_PERFECT, ONGOING, GERUND, PARTICIPLE = range(7)

_MARK = re.compile(r"([()\[\]|])")
_TIDYING = (
    (re.compile(r"(?: ,)+| (?='ll|[.:] )"), lambda found: found[0][1:2]),
    (
        re.compile(
            r" (?:(?:to|into|in|at|on|by) (?=upstairs|downstairs|outside"
            r"|backstage)|(?:to|into) (?=home))"
        ),
        " ",
    ),
    (re.compile(r"\b(?:in|on|by) (?=home|work\b)"), "at "),
)
_LISTED = re.compile(r"<(\w+)>")
_VERB = re.compile(r"\*(\w+)")


class Wording:
    """Fills patterns in. `lists` adds to `LISTS` or replaces them, and has `ANY`'s."""

    def __init__(self, rng: random.Random, lists: dict[str, list[str]]) -> None:
        self._rng, self._words = rng, WORDS | lists

    def fill(self, pattern: str) -> str:
        """<list> is a word from that list."""
        return _LISTED.sub(self._word, self._resolved(_parsed(pattern)))

    def _word(self, found: re.Match[str]) -> str:
        if found[0] in PHRASES:
            return self.fill(PHRASES[found[0]])
        return self._rng.choice(self._words[found[1]])

    def _resolved(self, parts: list) -> str:
        text, random = "", self._rng.random
        for part in parts:
            if isinstance(part, str):
                text += part
            elif part[0] == "(" or random() < 0.3:
                text += self._resolved(part[1][int(random() * len(part[1]))])
        return text


@functools.lru_cache(1 << 12)
def _parsed(pattern: str) -> list:
    """Its texts and its choices, each of which is its bracket and its parsed options."""
    open_: list[tuple[str, list[list]]] = [("(", [[]])]
    for piece in filter(None, _MARK.split(pattern)):
        if piece in "([":
            open_.append((piece, [[]]))
        elif piece in ")]":
            closed = open_.pop()
            open_[-1][1][-1].append(closed)
        elif piece == "|":
            open_[-1][1].append([])
        else:
            open_[-1][1][-1].append(piece)
    return open_[:1]


def tidy(text: str) -> str:
    """With ordinary spacing, and no preposition that a place such as "home" does without."""
    text = " ".join(text.split())
    for pattern, replacement in _TIDYING:
        text = pattern.sub(replacement, text)
    return text.rstrip(",")


def inflected(text: str, tense: int, plural: bool = False) -> str:
    return _VERB.sub(lambda found: _form(found[1], tense, plural), text)


def taught_words() -> Iterator[str]:
    """The verbs and adjectives that the generator uses most."""
    for name in f"{VERB_LISTS} mood state color adverb".split():
        yield from WORDS[name]
    yield from _IN_PATTERNS.split()


_IN_PATTERNS = """arrive reach enter visit follow join meet show hold keep stay stand live appear
turn make look point speak plan hope decide begin start try nearly mean fit hungry thirsty tired
bored accept help let remain lie belong own end say tell ask feel seem know cost"""


@functools.cache
def _form(verb: str, tense: int, plural: bool) -> str:
    def tagged(tag: str) -> str:
        return str((lemminflect.getInflection(verb, tag) or [verb])[0])

    if verb == "be" and tense in (PAST, PRESENT, ONGOING):
        return (("was", "were") if tense == PAST else ("is", "are"))[plural]
    if tense in (PERFECT, PAST_PERFECT):
        return f"{'had' if tense == PAST_PERFECT else 'have' if plural else 'has'} {tagged('VBN')}"
    if tense == ONGOING:
        return f"{'are' if plural else 'is'} {tagged('VBG')}"
    if tense == PRESENT and plural:
        return verb
    return tagged({PAST: "VBD", PRESENT: "VBZ", GERUND: "VBG", PARTICIPLE: "VBN"}[tense])

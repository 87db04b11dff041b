"""What a story may tell beside who moves and who holds what, with the questions that it answers.

{0} is a person and {1} a thing. X, Y and VERB are filled once for a fact and its
questions. A fact that is left out of the story makes its questions unanswerable.
"""

import re
from typing import NamedTuple

from glt_tf.tasks.stories.any_story.generator.world import Entity, World


class Fact(NamedTuple):
    told: str
    x: str
    questions: tuple[tuple[str, str], ...]  # with their answers
    y: str = ""


_EVENT = "(meeting|party|delivery|inspection|concert|lesson|match|wedding|exam|<any_noun>)"
_GOODS = "<thing>s"
VERB = "(bake|buy|order|sell|deliver|load|count|pack|make|need|collect|plant|send|use|<any_verb>)"
FACTS = (
    Fact(
        "({0} is X [years old]|{0} (turned|turns) X [<when>]|{0} , (aged|who is) X , *<act>)",
        "<number>",
        (("How old is {0}", "X"), ("What (age is {0}|is {0}'s age)", "X")),
    ),
    Fact(
        "({1} (cost|costs|was|came to|sold for) X|The (price of|bill for) {1} was X)",
        "<price>",
        (("How much (did {1} cost|was {1}|does {1} cost)", "X"), ("What did {1} cost", "X")),
    ),
    Fact(
        "{0} (paid|spent|was charged) X (for|on) the Y",
        "<price>",
        (
            ("How much (did {0} (pay|spend)|did the Y cost|was the Y)", "X"),
            ("Who paid for the Y", "{0}"),
        ),
        "<any_noun>",
    ),
    Fact(
        "({0}'s Y is (called|named) X|{0} has a Y (called|named|,) X"
        "|X is {0}'s Y|{0}'s Y , X , *<act>)",
        "(<man>|<woman>|<anyone>)",
        (
            (
                "(What is {0}'s Y called|What is the Y's name|Who is {0}'s Y"
                "|What is the name of the Y)",
                "X",
            ),
        ),
        "(dog|cat|puppy|horse|cousin|boss|friend|neighbour|doctor|<role>)",
    ),
    Fact(
        "({0} (is|works as|used to be|became) a X|{0} , (a|the|our) X , *<act>)",
        "<role>",
        (("(What is {0}'s job|What does {0} do for a living)", "X"), ("Who is (a|the) X", "{0}")),
    ),
    Fact(
        "({0} (lives|lived) (in|in|near|on) a X|{0} , who lived in a X , *<act>)",
        "(cave|cottage|hut|castle|flat|forest|<place>)",
        (("Where (does|did) {0} live", "X"), ("Who (lives|lived) in the X", "{0}")),
    ),
    Fact(
        "(The Y (is|was|will be|starts|begins|is set for|has been"
        " moved to) X|Y : X|There is a Y X)",
        "<when>",
        (("When (is the Y|does the Y (start|begin)|was the Y|will the Y be)", "X"),),
        _EVENT,
    ),
    Fact(
        "The Y (is|was|will be held|takes place) (in|at) the X [<when>]",
        "<place>",
        (("Where (is|was) the Y [held]", "X"),),
        _EVENT,
    ),
    Fact(
        "The Y (lasted|took|went on for|ran for) X",
        "<number> (minutes|hours|days|weeks)",
        (("How long (did the Y (last|take)|was the Y)", "X"),),
        _EVENT,
    ),
    Fact(
        "The Y was (cancelled|put off|delayed|called off) (because of|due to|owing to) [the] X",
        "[<adjective>] (<other>|<any_noun>)",
        (
            ("Why was the Y (cancelled|delayed|called off|postponed)", "X"),
            ("Did the Y go ahead as planned", "no"),
        ),
        _EVENT,
    ),
    Fact(
        "({0} (is coming|arrives|is due|will be back|is visiting|returns) X|X , {0} is coming)",
        "<when>",
        (("When (is {0} (coming|due|expected)|will {0} (come|arrive))", "X"),),
    ),
    Fact(
        "((We are|We're|They ran|The shop is) (out of|short of"
        "|low on) X|There is no X left|No more X)",
        "(milk|flour|paper|salt|<any_noun>|<any_noun> <any_noun>)",
        (
            ("What (are we out of|ran out|has run out|is needed)", "X"),
            ("Is there any X left", "no"),
        ),
    ),
    Fact(
        "(There (are|were) X Y [left] in the <spot>|X Y (arrived|came"
        "|are left|were delivered) [<when>])",
        "<number>",
        (("How many Y (are there|were there)", "X"),),
        _GOODS,
    ),
    *[
        Fact(
            "({0} *VERB X [<adjective>] Y [and <number> <any_noun>s] [<when>]"
            "|{0} *VERB <number> <others> and X Y)",
            "<number>",
            (
                ("How many Y (did {0} VERB|did {0} VERB|were there)", "X"),
                ("Who *VERB the Y", "{0}"),
            ),
            _GOODS,
        )
    ]
    * 4,
    *[
        Fact(
            "({0} (says|said|thinks|believes|told me|reckons) [that] the Y is (in|on|under) the X"
            "|According to {0} , the Y is in the X)",
            "[<color>] (<spot>|<place>)",
            (
                ("Where (does|did) {0} (say|think) the Y (is|was)", "X"),
                ("Who (said|says|thinks) [that] the Y is in the X", "{0}"),
            ),
            "<thing>",
        )
    ]
    * 2,
    Fact(
        "(The Y (is|was) X|The Y was painted X|It was a X Y|{0} (wore|saw|likes) a X Y)",
        "<color>",
        (("What (colour|color) (is|was) the Y", "X"), ("Is the Y X", "yes")),
        "(coat|hat|van|gate|<thing>)",
    ),
    Fact(
        "(The Y is made of X|{0} made the Y (from|out of) X)",
        "(wood|glass|steel|wool|clay|<any_noun>)",
        (("What (is|was) the Y made (of|from)", "X"),),
        "<thing>",
    ),
    Fact(
        "({0} (felt|was|seemed|became|grew) [very|so|quite] X [when the <other> ^<act>])",
        "(<mood>|<any_adjective>)",
        (("How did {0} feel", "X"), ("Who (was|felt) X", "{0}")),
    ),
    Fact(
        "(The Y (is|was) (still|now|already|) X|{0} (found|noticed|reported) that the Y was X)",
        "(broken|locked|open|empty|closed|ready|missing|wet|full|clean|<any_adjective>)",
        (("(Is|Was) the Y X", "yes"), ("What (is|was) X", "Y")),
        "<any_noun>",
    ),
    Fact(
        "The Y (is not|isn't|wasn't|was not|is no longer|was never) X [yet]",
        "(broken|locked|open|empty|working|ready|paid|signed|fixed|<any_adjective>)",
        (("(Is|Was) the Y X", "no"),),
        "<any_noun>",
    ),
    Fact(
        "(The Y (never (came|turned up|arrived)|did not (come|show up)|cancelled"
        "|failed to appear)|No sign of the Y)",
        "",
        (("Did the Y (come|turn up|arrive|show up)", "no"),),
        "<role>",
    ),
    Fact(
        "The Y (came|turned up|arrived|showed up|called in|dropped by) X",
        "<past>",
        (("Did the Y (come|turn up|arrive)", "yes"), ("When did the Y (come|arrive)", "X")),
        "<role>",
    ),
    Fact(
        "(The Y (belongs to|is for|was meant for) {0}|{0} owns the Y)",
        "",
        (("Whose (Y is it|is the Y)", "{0}"),),
        "<any_noun>",
    ),
    Fact(
        "{0} (opened|cut|fixed|cleaned|hit|tied|*<any_verb>) the Y (with|using) a X",
        "<thing>",
        (("What did {0} use [on the Y]", "X"),),
        "<any_noun>",
    ),
    Fact(
        "(The Y (is|:|was changed to) X|The new Y is X)",
        "(<number><number>|<number> <number>|<letter><number>)",
        (("What is the Y", "X"),),
        "(door code|password|extension|order number|score|reference)",
    ),
)


def drawn_fact(
    world: World, person: Entity
) -> tuple[int, str, list[Entity], list[tuple[str, str]]]:
    """Its number, its sentence, what fills its slots, and its questions with their answers."""
    fact = world.rng.choice(FACTS)
    values = {"X": world.fill(fact.x), "Y": world.fill(fact.y), "VERB": world.fill(VERB)}

    def bound(pattern: str) -> str:
        return re.sub(r"\b(X|Y|VERB)\b", lambda found: values[found[0]], pattern)

    told = bound(world.fill(fact.told)).replace("^", "*")
    asked = [(bound(world.fill(text)), bound(answer)) for text, answer in fact.questions]
    return FACTS.index(fact), told, [person, world.rng.choice(world.things)], asked

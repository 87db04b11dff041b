"""Ways to tell of an action without its having happened, and ways that only sound like those.

In a pattern, DO, DOING, DID and DONE are the action's forms, HE and HIM its actor, and OTHER is
someone else.
"""

from typing import NamedTuple

from glt_tf.tasks.stories.any_story.generator import wording
from glt_tf.tasks.stories.any_story.generator.wording import inflected


class Mood(NamedTuple):
    told: str  # what follows the actor's name, or a whole sentence that has WHO for that
    asked: str = ""  # a question about what was in view, as in "Where (does WHO plan to DO)?"
    is_ahead: bool = False  # whether it may have a time to come
    is_denied: bool = True  # whether "Did he?" gets a no


_OBSTACLE = (
    "(HE couldn't|couldn't|could not|HE could not|failed|didn't|did not|forgot|gave up|never did"
    "|changed (his|her) mind|ran out of time|had no luck|thought better of it|didn't manage it"
    "|the <other> was <state>|it was (closed|locked|too late|too heavy|shut|stuck|full|raining)"
    "|there was no <other>|the <role> (stopped HIM|said no|refused)|it rained|HE was too <mood>)"
)
_IF = (
    "(if|if|if|unless|as soon as|provided) (it rains|the <other> is <state>|HE has time|HE can"
    "|there is time|the <role> agrees|nobody minds|the <other> ^<act>)"
)
_WILL = "(will WHO DO|is WHO going to DO|does WHO plan to DO)"
_WANTS = "(does|did) WHO (want|want|hope|wish) to DO"
UNREAL = (
    *[Mood("(will|will|will|'ll|is going to|will probably|is to) DO", _WILL, True)] * 4,
    Mood("(plans|intends|is planning|is due|has agreed|has promised|is about) to DO", _WILL, True),
    Mood("(might|may|could|should|must|needs to|has to|ought to|still has to) DO", "", True),
    Mood("(says|said|promised|told me) [that] HE (will|would) DO", _WILL, True),
    Mood("(promised|offered|planned|threatened|volunteered|was about) to DO", "did WHO plan to DO"),
    *[Mood("(would (love|like)|wants|wanted|hopes|hoped|longed|is keen|wished) to DO", _WANTS)] * 3,
    Mood(
        "((wishes|wished) HE could DO|(dreamed|dreams|is thinking|thought) (of|about) DOING)",
        _WANTS,
    ),
    Mood("(considered|imagined|talked about|suggested|put off|avoided|felt like) DOING"),
    Mood(f"((will|would|can|may) DO {_IF}|would have DONE (if HE had had time|, but {_OBSTACLE}))"),
    Mood(
        f"({_IF} , WHO (will|would|can) DO|If WHO (DID , HE would|had DONE , HE would) be <mood>)"
    ),
    Mood("(was|has been) (told|asked|ordered|invited|urged) to DO", "was WHO (told|asked) to DO"),
    *[Mood("OTHER (told|asked|asked|ordered|begged|wants|reminded|advised) WHO to DO")] * 2,
    Mood("(WHO , please DO|WHO , (can|could) you DO|(Tell|Ask|Remind) WHO to DO|Don't let WHO DO)"),
    Mood('(" DO ," OTHER (told|said to|begged) WHO|" I will DO ," (said WHO|WHO said))'),
    Mood('(DO , WHO|Please DO , WHO|" DO , WHO ," said OTHER|WHO : DO|OTHER said , " WHO , DO ")'),
    *[Mood("((did not|didn't) DO|never DID|(has not|hasn't|had not|has never) DONE [yet])")] * 5,
    *[
        Mood(
            "(refused|forgot|declined|decided not|chose not|has yet"
            "|was too <mood>|had no time) to DO"
        )
    ]
    * 2,
    Mood("((nearly|almost|very nearly) DID|(should|could) have DONE|never got round to DOING)"),
    *[Mood(f"(tried|tried|attempted) to DO [,] but {_OBSTACLE}", "did WHO try to DO")] * 3,
    *[
        Mood(
            f"(meant|wanted|was going|was supposed|had planned|hoped) to DO [,] but {_OBSTACLE}",
            _WANTS,
        )
    ]
    * 3,
    *[
        Mood(
            "((failed|was unable|did not manage|wasn't allowed) to"
            "|could not|couldn't|can't|won't) DO"
        )
    ]
    * 2,
    Mood(
        "(said|claimed|swore) [that] HE had DONE , but (HE hadn't"
        "|HE had not|that was a lie|it wasn't true)"
    ),
    Mood("(pretended to DO|only pretended to DO|dreamed that HE DID|lied about DOING)"),
    Mood(
        "OTHER (thought|believed|assumed|said) [that] WHO had DONE , but (HE hadn't|that was wrong)"
    ),
    Mood(
        "OTHER (thinks|believes|suspects|guesses|imagines|claims|wonders if) WHO DID",
        is_denied=False,
    ),
)
REAL = (
    "(managed|managed|remembered|finally got|was able|did not forget|had) to DO",
    "(did DO|finally DID|ended up DOING|succeeded in DOING|has (just|already|now) DONE)",
    "((wanted|decided|had promised) to DO , and [so] HE did"
    "|tried to DO and (succeeded|managed it))",
    "(was (told|asked) to DO , (and|so|which) HE did|did not want to , but DID [anyway])",
)
# Two actions in a sentence, of which 1 came first.
ORDERS = (
    *["Before WHO DID2 , HE (DID1|DID1|had DONE1)"] * 2,
    "Before DOING2 , WHO DID1",
    *["WHO DID2 [,] after (HE DID1|HE had DONE1|DOING1)"] * 3,
    "WHO DID2 (, having DONE1|, but first HE DID1|once HE had DONE1"
    "|. (Before that|Earlier) , HE had DONE1)",
    "(After DOING1|Having DONE1) , WHO DID2",
    "After WHO (DID1|had DONE1) , HE DID2",
    "WHO DID1 [,] before (HE DID2|DOING2)",
)
_FORMS = {"DOING": wording.GERUND, "DONE": wording.PARTICIPLE, "DID": wording.PAST}


def with_action(pattern: str, action: str, number: str = "") -> str:
    """`action` has a star before each of its verbs."""
    for mark, tense in _FORMS.items():
        if mark + number in pattern:
            pattern = pattern.replace(mark + number, inflected(action, tense))
    return pattern.replace("DO" + number, action.replace("*", "")) if not number else pattern

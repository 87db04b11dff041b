"""Settles the options of a choice."""

import itertools
from collections.abc import Sequence

from glt_tf.tasks.any_scene.language import tokens as t
from glt_tf.tasks.any_scene.language import verbs
from glt_tf.tasks.any_scene.language.context import Sentence
from glt_tf.tasks.any_scene.language.places import SIDE_OF
from glt_tf.tasks.any_scene.language.relations import Wording
from glt_tf.tasks.any_scene.language.tokens import Token, Tokens
from glt_tf.tasks.any_scene.sheet import OPTIONS

_PREPOSITION_OF = {side: preposition for preposition, side in SIDE_OF.items()}


def settle_options(tokens: Tokens, said: Sentence) -> None:
    """Numbers the words by which the options of a choice differ."""
    for index in reversed([place for place, token in enumerate(tokens) if token.word == "or"]):
        before, after = tokens.at(index - 1), tokens.at(index + 1)
        if (
            before.word == t.SIDE
            and after.word == t.PREPOSITION
            and before.label in _PREPOSITION_OF
        ):
            wording = Wording(None, _PREPOSITION_OF[before.label])
            tokens[index - 1] = verbs.relation(said, wording, before.start, before.end)
            tokens[index - 1].text = before.text
        elif after.word in t.RELATIONS and before.word in t.IN_GROUP:  # "in the barn or in the pen"
            earlier = next((x for x in tokens[index - 1 :: -1] if x.word not in t.IN_GROUP), after)
            if earlier is not after and earlier.edges is after.edges:
                del tokens[index + 1]
    groups: list[list[Token]] = []
    for index in [place for place, token in enumerate(tokens) if token.word == "or"]:
        right = _group(tokens[index + 1 :])
        left = tokens[max(index - len(right), 0) : index]
        while len(left) > 1 and (
            left[0].word not in t.IN_GROUP or any(x.determiner for x in left[1:])
        ):
            del left[0]
        groups += [group for group in ([] if groups else [left]) + [right] if group]
    if groups[OPTIONS:] and not tokens.has("how many", "count", "is there"):
        groups[OPTIONS][0].doubt = f"Only the first {OPTIONS} options can be the answer."
    same_noun = len({group[-1].label or group[-1].text for group in groups}) == 1
    same_noun |= bool(groups) and groups[0][-1].word == t.VALUE  # "red or green cubes"
    for place, group in enumerate(groups[:OPTIONS], 1):
        group[0 if same_noun else -1].option = place
    if len(groups) == 2 and all(len(x) == 1 and x[0].edges is not None for x in groups):
        # The chart tests the first relation, and the other is the answer where that one fails.
        (first,), (second,) = groups
        second.edges, second.columns, second.order = first.edges, first.columns, first.order
        second.strength = first.strength


def _group(following: Sequence[Token]) -> list[Token]:
    """The noun group that `following` starts with, or else its first token."""
    rest = itertools.takewhile(lambda x: x.word in t.IN_GROUP and not x.determiner, following[1:])
    starts_one = following and following[0].word in (t.VALUE, t.STRANGE, t.STRANGE_ING)
    return [*following[:1], *(rest if starts_one else ())]

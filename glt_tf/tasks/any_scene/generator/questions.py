"""Asks questions of every kind about an invented world."""

import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

from glt_tf.tasks.any_scene.generator import choices, counts, outside, queries, truths
from glt_tf.tasks.any_scene.generator.parts import Items, Made
from glt_tf.tasks.any_scene.generator.phrases import Grammar, UnfitError
from glt_tf.tasks.any_scene.generator.worlds import Link, World
from glt_tf.tasks.any_scene.language.context import Context
from glt_tf.tasks.any_scene.language.labels import LOOSE
from glt_tf.tasks.any_scene.language.relations import HAS, WHERE, Wording
from glt_tf.tasks.any_scene.scene import LabelledScene

# The kinds of question, and how often each is asked.
_KINDS: dict[Callable[[Grammar], Made], float] = {
    queries.attribute: 17,
    queries.relation_subject: 8,
    queries.naming: 4,
    queries.relation_object: 10,
    queries.where: 1.2,
    truths.exists: 10,
    truths.verify: 13,
    counts.counting: 14,
    choices.choice: 6,
    choices.which_of_two: 4.5,
    choices.side_choice: 2.5,
    queries.superlative: 4,
    queries.most_related: 1.5,
    counts.compare_counts: 4,
    counts.enough: 2,
    truths.every: 3.5,
    truths.both_exist: 2,
    truths.alike: 3,
    queries.listing: 4,
    counts.variety: 2.5,
    outside.unanswerable: 5.5,
}


class Asked(NamedTuple):
    text: str
    answer: Items
    kind: str


def ask_about(
    rng: random.Random, world: World, scene: LabelledScene, count: int
) -> Iterator[Asked]:
    """Up to `count` questions. Yes and no are equally likely."""
    grammar = Grammar(rng, world, _link(scene, HAS), _link(scene, WHERE))
    for chosen in rng.choices(list(_KINDS), list(_KINDS.values()), k=count):
        wanted = rng.random() < 0.5
        for _ in range(6):
            try:
                text, answer = chosen(grammar)
                text = outside.with_chatter(grammar, text)
            except UnfitError:
                continue
            if isinstance(answer, bool):
                if answer != wanted:
                    continue
                answer = ("yes",) if answer else ("no",)
            else:
                answer = (str(answer),) if isinstance(answer, int) else answer
                if answer and answer[0] in text and " or " not in text and rng.random() < 0.85:
                    continue  # It gives its answer away.
            if answer not in ((), ("0",)) or rng.random() < 0.3:
                yield Asked(" ".join(text.split()), answer, chosen.__name__)
                break


def _link(scene: LabelledScene, wording: Wording) -> Link:
    edges = Context.of(scene).relations.edges(wording)
    return Link("", "", False, frozenset(pair for pair, fit in edges.items() if fit > LOOSE))

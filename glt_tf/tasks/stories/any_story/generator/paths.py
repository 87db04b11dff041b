"""Easier questions like those of bAbI's task 19, which stalls for long without them."""

import itertools
import random

from glt_tf.tasks.stories.text import StoryQuestion
from glt_tf.tasks.stories.world import PLACES

_OPPOSITE = {"north": "south", "south": "north", "east": "west", "west": "east"}


def path_question(rng: random.Random) -> StoryQuestion:
    """The way is one or two steps of a corridor, which may go on for one more."""
    rooms, ways, story = rng.sample(PLACES, 4), list[str](), []
    for here, there in itertools.pairwise(rooms[: rng.choice((2, 2, 3, 3, 3, 4))]):
        ways.append(rng.choice([x for x in _OPPOSITE if [_OPPOSITE[x]] != ways[-1:]]))
        told = rng.choice(((there, ways[-1], here), (here, _OPPOSITE[ways[-1]], there)))
        story.append("The {} is {} of the {}.".format(*told))
    steps = min(rng.choice((1, 2, 2)), len(ways))
    start = rng.randint(0, len(ways) - steps)
    return StoryQuestion(
        "generated",
        f"How do you go from the {rooms[start]} to the {rooms[start + steps]}?",
        answer=",".join(way[0] for way in ways[start : start + steps]),
        kind="qa19",
        story=tuple(rng.sample(story, len(story))),
    )

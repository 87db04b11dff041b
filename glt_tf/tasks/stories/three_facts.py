"""More training questions like those of bAbI's task 3: "Where was the apple before the office?"."""

import random

from glt_tf.tasks.stories.text import StoryQuestion
from glt_tf.tasks.stories.world import World

_PEOPLE = ("Daniel", "John", "Mary", "Sandra")
_THINGS = ("apple", "football", "milk")


def three_fact_questions(count: int, seed: int) -> list[StoryQuestion]:
    """Most stories are shorter than bAbI's, which makes them quicker to learn from."""
    rng, questions = random.Random(f"three facts {seed}"), list[StoryQuestion]()
    while len(questions) < count:
        world, length = World(rng), round(6 * 10 ** rng.random())
        people = rng.sample(_PEOPLE, 2 if length < 12 else 4)
        while len(world.story) < length:
            person = rng.choice(people)
            if rng.random() < 0.55 or not world.handle(person, _THINGS):
                world.move(person)
        for thing, trail in world.trails.items():
            if len(trail) > 1:
                place = rng.choice([trail[-1], rng.choice(trail[1:])])
                answer = trail[-2 - trail[::-1].index(place)]
                text = f"Where was the {thing} before the {place}?"
                story = tuple(world.story)
                questions.append(StoryQuestion("generated", text, answer=answer, story=story))
    return questions[:count]

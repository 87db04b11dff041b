"""Our reconstruction of ibAbI: three bAbI tasks in which some questions need a question back.

Half of the clear problems are worded exactly as the ambiguous ones, so only the story tells them
apart. A hash of each story deals it to training, validation or testing.
"""

import dataclasses
import itertools
import random
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from glt_tf.core.errors import InputError
from glt_tf.core.files import write_files
from glt_tf.tasks.stories.text import StoryQuestion
from glt_tf.tasks.stories.world import World

_TASK_NAMES = {1: "which-actor", 4: "which-room", 7: "which-objects"}
_PEOPLE = {"he": ("Bill", "Daniel", "Fred", "John"), "she": ("Emily", "Julie", "Mary", "Sandra")}
_KINDS = {"bedroom": ("master", "guest"), "garden": ("front", "back")}
_ROOMS = ("bathroom", "hallway", "kitchen", "office")
_DIRECTIONS = ("north", "south", "east", "west")
_THINGS = ("apple", "bread", "football", "milk")
_NUMBERS = ("none", "one", "two", "three", "four")
_PART_OF_HASH = ("test", "val", *["train"] * 8)


class _Problem(NamedTuple):
    story: list[str]
    question: str
    answer: str
    asks: str
    reply: str
    candidates: list[str]


def ibabi_questions(
    task: int, part: str, count: int, ratio: float, seed: int
) -> list[StoryQuestion]:
    """`count` problems, of which a share of `ratio` is ambiguous."""
    rng, questions = random.Random(f"ibabi {task} {part} {seed}"), []
    kinds = [index < round(ratio * count) for index in range(count)]
    rng.shuffle(kinds)
    for ambiguous in kinds:
        vague = ambiguous or rng.random() < 0.5
        drawn = (TASKS[task](rng, ambiguous, vague) for _ in itertools.count())
        problem = next(problem for problem in drawn if _part_of(problem.story) == part)
        questions.append(
            StoryQuestion(
                "generated",
                problem.question,
                answer=problem.answer,
                kind=f"iqa{task}",
                story=tuple(problem.story),
                clarification=problem.asks if ambiguous else None,
                feedback=problem.reply if ambiguous else None,
                candidates=tuple(problem.candidates) if ambiguous else (),
            )
        )
    return questions


def _part_of(story: list[str]) -> str:
    return _PART_OF_HASH[zlib.crc32(str(story).encode()) % 10]


def as_lines(questions: Iterable[StoryQuestion]) -> Iterator[str]:
    """In the format that `files` reads. No supporting lines are given."""
    for q in questions:
        dialogue = f"\t\t{q.clarification}\t{q.feedback}" if q.clarification else ""
        for number, line in enumerate([*q.story, f"{q.text}\t{q.answer}{dialogue}"], 1):
            yield f"{number} {line}\n"


def _which_actor(rng: random.Random, ambiguous: bool, vague: bool) -> _Problem:
    pronoun, other = rng.sample(list(_PEOPLE), 2)
    alike = rng.choice((2, 2, 3)) if ambiguous else 1 if vague else rng.randint(1, 3)
    people = rng.sample(_PEOPLE[pronoun], alike) + rng.sample(_PEOPLE[other], rng.randint(0, 3))
    turns = people + rng.choices(people, k=rng.choice((0, 0, 1, 2, 4, 6)))
    world, person = World(rng), people[0]
    for mover in rng.sample(turns, len(turns)):
        world.move(mover)
    reply = rng.choice((person, person, f"I mean {person}", f"{pronoun} is {person}"))
    question = f"Where is {pronoun if vague else person}?"
    return _Problem(
        world.story, question, world.places[person], f"Who is {pronoun}?", reply, people[:alike]
    )


def _which_room(rng: random.Random, ambiguous: bool, vague: bool) -> _Problem:
    room, other = rng.sample(list(_KINDS), 2)
    kinds = rng.sample(_KINDS[room], 2 if ambiguous else 1 if vague else rng.randint(1, 2))
    subjects = [f"{kind} {room}" for kind in kinds]
    elsewhere = rng.choice([[other], [f"{kind} {other}" for kind in _KINDS[other]]])
    rest = rng.sample([*_ROOMS, *elsewhere], len(_ROOMS) + 1)
    if not vague and len(kinds) == 1 and rng.random() < 0.5:
        subjects = [rest.pop()]
    direction, first = rng.choice(_DIRECTIONS), rng.random() < 0.5
    pairs = zip(subjects, rest, strict=False)
    facts = [(a, direction, b) if first else (b, direction, a) for a, b in pairs]
    for _ in range(rng.randint(0, 2)):
        a, b = rng.sample(rest[len(subjects) :], 2)
        if not any({a, b} == {fact[0], fact[2]} for fact in facts):
            facts.append((a, rng.choice(_DIRECTIONS), b))
    story = [f"The {a} is {side} of the {b}." for a, side, b in rng.sample(facts, len(facts))]
    named = room if vague else subjects[0]
    question = (
        f"What is the {named} {direction} of?" if first else f"What is {direction} of the {named}?"
    )
    asks = "Which {}, {} one or {} one?".format(room, *_KINDS[room])
    reply = rng.choice((subjects[0], f"the {subjects[0]}", kinds[0], f"the {kinds[0]} one"))
    return _Problem(story, question, rest[0], asks, reply, subjects)


def _which_things(rng: random.Random, ambiguous: bool, vague: bool) -> _Problem:
    people = rng.sample(_PEOPLE["he"] + _PEOPLE["she"], 2)
    world, person, length = World(rng), people[0], rng.randint(2, 7)
    world.handle(person, _THINGS)
    while len(world.story) < length:
        actor = rng.choices(people, (3, 1))[0]
        if rng.random() < 0.15 or not world.handle(actor, _THINGS, drop_chance=0.2):
            world.move(actor)
    special = rng.sample(_THINGS, rng.randint(1, 3))
    listed = " and ".join(f"the {thing}" for thing in special)
    if not ambiguous and (vague or rng.random() < 0.5):
        verb = "are" if len(special) > 1 else "is"
        world.story.insert(rng.choice((0, length)), f"{listed.capitalize()} {verb} special.")
    counted = [thing for thing in world.carried(person) if thing in special or not vague]
    things = "special objects" if vague else "objects"
    question = f"How many {things} is {person} {rng.choice(('holding', 'carrying'))}?"
    reply = rng.choice((", ".join(special), " and ".join(special), listed))
    asks = "What objects are you referring to?"
    return _Problem(world.story, question, _NUMBERS[len(counted)], asks, reply, list(world.trails))


TASKS: dict[int, Callable[[random.Random, bool, bool], _Problem]] = {
    1: _which_actor,
    4: _which_room,
    7: _which_things,
}


@dataclasses.dataclass(frozen=True)
class IbabiWriter:
    """By default a training file and a test file for each task.

    Attributes:
        ratio: ibabi: the share of ambiguous problems.
    """

    ratio: float = 0.5

    def write(self, folder: Path, split: str | None, count: int, seed: int) -> list[Path]:
        if not 0 <= self.ratio <= 1:
            raise InputError(f"ratio is {self.ratio}, but must be from 0 to 1")
        counts = {split: count} if split else {"train": count, "test": max(count // 10, 1)}
        files = {}
        for (task, name), (part, size) in itertools.product(_TASK_NAMES.items(), counts.items()):
            path = folder / f"iqa{task}_{name}_{part.replace('val', 'valid')}.txt"  # as bAbI's
            files[path] = as_lines(ibabi_questions(task, part, size, self.ratio, seed))
        return write_files(files)

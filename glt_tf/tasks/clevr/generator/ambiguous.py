"""A benchmark for asking back: CLEVR's questions with one description loosened or falsified."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data.question import ANSWER, ASK, MISSING
from glt_tf.tasks.clevr import programs, world
from glt_tf.tasks.clevr.generator.families import CLEVR_FAMILIES
from glt_tf.tasks.clevr.generator.meanings import NAMES, UNNAMED, Equal, The, program_of
from glt_tf.tasks.clevr.generator.questions import QuestionGenerator, Sample
from glt_tf.tasks.clevr.generator.scenes import SceneBatch
from glt_tf.tasks.clevr.generator.wording import Wording
from glt_tf.tasks.clevr.scenes import Scene

SHARES = {ANSWER: 0.4, ASK: 0.4, MISSING: 0.2}
_PLACES = {
    "left": ("the left one", "the one on the left", "leftmost"),
    "right": ("the right one", "the one on the right", "rightmost"),
    "front": ("the front one", "the one in front", "the closest one"),
    "behind": ("the back one", "the one in the back", "the farthest one"),
}
_RELATIONS = {
    "left": "left of",
    "right": "to the right of",
    "front": "in front of",
    "behind": "behind",
}
_OPPOSITE = {"left": "right", "right": "left", "front": "behind", "behind": "front"}
_FRUITLESS_ROUNDS = 5


def ambiguous_questions(
    rng: np.random.Generator, scenes: Sequence[Scene], count: int
) -> list[tuple[int, dict[str, Any]]]:
    """`count` records, each with its scene's index.

    A question is to be asked about if a phrase fits several objects and the answer depends on
    which. If the answer does not, it counts as clear. So do the unaltered questions.
    """
    batch, found = SceneBatch.of(scenes), list[tuple[int, dict[str, Any]]]()
    edges = np.round(np.cumsum([0, *SHARES.values()]) * count).astype(int)
    wanted = dict(zip(SHARES, np.diff(edges).tolist(), strict=True))
    generators = [QuestionGenerator([f]) for f in CLEVR_FAMILIES if list(_definite(f.meaning))]
    fruitless = 0
    while len(found) < count:
        before, drawn = len(found), []
        for generator in list(generators):
            try:
                (sample,) = generator.sample(rng, batch, count // 20 + 1)
                drawn += [(generator.wording, sample, row) for row in range(len(sample.answers))]
            except ValueError:  # These scenes do not suit the family.
                generators.remove(generator)
        for index in rng.permutation(len(drawn)):
            wording, sample, row = drawn[index]
            scene = int(sample.choices.scene[row])
            aim = str(rng.choice([name for name, left in wanted.items() if left] or [ANSWER]))
            record = _record(rng, wording, sample, row, scenes[scene], aim)
            if record and wanted[record["expected"]]:
                wanted[record["expected"]] -= 1
                found.append((scene, record))
        fruitless = fruitless + 1 if len(found) == before else 0
        if fruitless == _FRUITLESS_ROUNDS:
            raise InputError("these scenes allow too few questions; give more, or fuller ones")
    return sorted(found, key=lambda pair: pair[0])


def _definite(node: object) -> Iterator[The]:
    if isinstance(node, The):
        yield node
    for child in vars(node).values() if dataclasses.is_dataclass(node) else ():
        yield from _definite(child)


def _record(
    rng: np.random.Generator, wording: Wording, sample: Sample, row: int, scene: Scene, aim: str
) -> dict[str, Any] | None:
    family, choices = sample.family, sample.choices.take(np.array([row]))
    phrases = list(_definite(family.meaning))
    phrase = phrases[rng.integers(len(phrases))]
    values = choices.filters[phrase.slot][0]
    if aim == MISSING:
        column = NAMES.index(str(rng.choice([n for n in NAMES if n not in phrase.hide])))
        values[column] = rng.integers(len(world.ATTRIBUTES[NAMES[column]]))
    elif aim == ASK:
        values[rng.random(4) < 0.6] = UNNAMED
    steps = program_of(family.meaning, choices, 0)
    readings = list(programs.readings(steps, scene))
    answers = [answer for _, answer in readings]
    words = wording.render(rng, family.pattern, choices)[0]
    record = {"question": wording.text(words), "last_function": steps[-1].function}
    if answers == [None]:
        return record | {"expected": MISSING}
    # Left out: a reading in which another phrase fails, or in which a second one is ambiguous.
    if None in answers or any(len(chosen) > 1 for chosen, _ in readings):
        return None
    if isinstance(family.meaning, Equal) and len(readings) > 1 and _compares_itself(steps, scene):
        return None
    if len(set(answers)) == 1:
        kept = aim == ANSWER or (len(answers) > 1 and rng.random() < 0.3)
        return record | {"expected": ANSWER, "answer": answers[0]} if kept else None
    candidates = [chosen[0] for chosen, _ in readings]
    meant = int(rng.integers(len(candidates)))
    reply = _reply(rng, scene, candidates[meant], candidates)
    if reply is None:
        return None
    return record | {"expected": ASK, "feedback": reply, "answer": answers[meant]}


def _compares_itself(program: Sequence[programs.Step], scene: Scene) -> bool:
    """Whether both sides of a comparison can be one object."""
    sides = tuple(program[query].inputs[0] for query in program[-1].inputs)
    identical = [*program[:-1], program[-1]._replace(inputs=sides)]
    return any(answer == "yes" for _, answer in programs.readings(identical, scene))


def _reply(rng: np.random.Generator, scene: Scene, meant: int, candidates: list[int]) -> str | None:
    """Words that fit `meant` and no other candidate: its looks, its place, or a neighbour."""
    rivals = set(candidates) - {meant}
    looks = [
        form.format(" ".join(said if "shape" in names else [*said, *ending]))
        for names, said in _descriptions(rng, scene, meant, rivals)
        for form, ending in (("the {}", ["one"]), ("{}", []), ("I mean the {}", ["one"]))
    ]
    places = [
        words
        for side, phrases in _PLACES.items()
        if rivals <= scene.related(meant, _OPPOSITE[side])
        for words in phrases
    ]
    neighbours = [
        f"the one {words} the {' '.join(said if 'shape' in names else [*said, 'thing'])}"
        for anchor in set(range(len(scene))) - set(candidates)
        for side, words in _RELATIONS.items()
        if scene.related(anchor, side) & set(candidates) == {meant}
        for names, said in _descriptions(rng, scene, anchor, set(range(len(scene))) - {anchor})
    ]
    kinds = [kind for kind in (looks, places, neighbours) if kind]
    return str(rng.choice(kinds[rng.integers(len(kinds))])) if kinds else None


def _descriptions(
    rng: np.random.Generator, scene: Scene, index: int, rivals: set[int]
) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """Those of one or two attributes that no rival fits."""
    for names in (*itertools.combinations(NAMES, 1), *itertools.combinations(NAMES, 2)):
        own = [scene.attribute(index, name) for name in names]
        if all([scene.attribute(rival, name) for name in names] != own for rival in rivals):
            yield names, [str(rng.choice(world.SYNONYMS.get(value, (value,)))) for value in own]

"""Questions about the model-written stories in `written/`, whose README gives their format."""

import functools
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import resources
from typing import NamedTuple

from glt_tf.data.question import DECLINE
from glt_tf.tasks.stories.any_story.generator.plot import supposition
from glt_tf.tasks.stories.any_story.generator.questions import questions_about
from glt_tf.tasks.stories.any_story.generator.wording import WORDS, Wording
from glt_tf.tasks.stories.any_story.generator.world import PERSON, PLACE, THING, Entity, World
from glt_tf.tasks.stories.any_story.words import FEMALE, FURNITURE, MALE
from glt_tf.tasks.stories.text import StoryQuestion

SPOT = "spot"
_PARTS = {
    "at": (PERSON, PLACE),
    "leave": (PERSON,),
    "take": (PERSON, THING, SPOT),
    "drop": (PERSON, THING, SPOT),
    "give": (PERSON, THING, PERSON),
    "lies": (THING, PLACE),
}
_METHODS = {"at": "arrive", "lies": "lay"}  # of `World`. The other verbs are named as theirs.
_HELD_OUT = 25  # One story in so many is for validation.
_OWN_QUESTIONS = 0.3  # the share of tellings that ask the writer's questions
_LISTS = {PERSON: "role", PLACE: "place", THING: "thing", SPOT: "spot"}
_WORD = re.compile(r"[\w-]+")
# A sentence without any of these can stand in another story.
_REFERRING = re.compile(r"\b(he|she|they|his|her|him|their|them|it|there)\b|(?-i: [A-Z])", re.I)


class Happening(NamedTuple):
    verb: str
    parts: tuple[tuple[str, str], ...]  # each one's kind and name


class WrittenStory(NamedTuple):
    sentences: tuple[str, ...]
    happenings: tuple[tuple[Happening, ...], ...]  # each sentence's
    questions: tuple[tuple[str, str], ...]  # with their answers

    @property
    def parts(self) -> list[tuple[str, str]]:
        return [part for own in self.happenings for happening in own for part in happening.parts]

    def asked(self, question: str, answer: str) -> StoryQuestion:
        """One of its `questions`, where "?" means that the story does not say."""
        row = StoryQuestion("generated", question, kind="prose", story=self.sentences)
        if answer == "?":
            return replace(row, expected=DECLINE)
        return replace(row, answer=answer.replace(", ", ","))


@functools.cache
def written_stories(part: str) -> list[WrittenStory]:
    """`part` is "train" or "val"."""
    files = sorted((resources.files(__package__) / "written").iterdir(), key=lambda x: x.name)
    texts = (file.read_text("utf-8").strip() for file in files if file.name.endswith(".txt"))
    blocks = (block for text in texts for block in text.split("\n\n"))
    return [_parsed(x) for i, x in enumerate(blocks) if (i % _HELD_OUT == 0) == (part == "val")]


def _parsed(block: str) -> WrittenStory:
    sentences, happenings, questions = [], list[tuple[Happening, ...]](), []
    for line in block.splitlines():
        text, said = (side.strip() for side in line.split("|"))
        if text.endswith("?"):
            # Its writer gave the room of a thing that lies on furniture, and we want the furniture.
            laid = [
                x.parts[1][1] for own in happenings for x in own if x.verb == "drop" and x.parts[2:]
            ]
            if not (text.startswith("Where") and any(name.split()[-1] in text for name in laid)):
                questions.append((text, said))
        else:
            sentences.append(text)
            happenings.append(tuple(_happening(x.strip()) for x in said.split(";") if x))
    return WrittenStory(tuple(sentences), tuple(happenings), tuple(questions))


def _happening(text: str) -> Happening:
    verb, names = text.split(" ", 1)
    return Happening(verb, tuple(zip(_PARTS[verb], names.split(", "), strict=False)))


def written_nouns() -> dict[str, list[str]]:
    """Lists for `Wording`: the last word of each plain name in the training stories."""
    nouns: dict[str, set[str]] = {kind: set() for kind in _LISTS}
    for story in written_stories("train"):
        for kind, name in story.parts:
            last = name.split()[-1]
            if name.islower() and " of " not in name and last.isalpha() and last[-1] != "s":
                nouns[kind].add(last)
    taken = {*WORDS["other"], *MALE.split(), *FEMALE.split()}
    nouns[SPOT] -= nouns[PLACE]
    nouns[PLACE] -= set(FURNITURE.split())
    return {name: sorted(nouns[kind] - taken) for kind, name in _LISTS.items()}


def written_questions(
    part: str, seed: object, lists: dict[str, list[str]]
) -> Iterator[StoryQuestion]:
    """Without end. A story may stop at any sentence, so that each sentence decides some answer."""
    rng, stories = random.Random(f"written {part} {seed}"), written_stories(part)
    words = Wording(rng, lists)
    remarks = [
        sentence
        for story in stories
        for sentence, own in zip(story.sentences, story.happenings, strict=True)
        if not own and sentence.startswith(("The ", "A ")) and not _REFERRING.search(sentence)
    ]
    while True:
        story = _with_remark(_renamed(rng.choice(stories), lists, rng), rng.choice(remarks), rng)
        if rng.random() < _OWN_QUESTIONS:
            for text, answer in story.questions:
                yield story.asked(text, answer)
        else:
            size = min(rng.randint(1, len(story.sentences) + 1), len(story.sentences))
            world, sentences = World(rng, words, 0), story.sentences[:size]
            absent = world.stranger, world.missing, world.elsewhere
            if not any(entity.short in sentence for entity in absent for sentence in sentences):
                _replay(world, " ".join(sentences), story.happenings[:size])
                for _ in range(rng.choice((0, 1, 1, 2)) if world.people else 0):
                    pronouns = re.findall(r"\bs?he\b", " ".join(sentences).lower()) or ["he", "she"]
                    sentences += supposition(world, rng.choice(pronouns))
                yield from questions_about(world, sentences, is_written=True)


def _renamed(story: WrittenStory, lists: dict[str, list[str]], rng: random.Random) -> WrittenStory:
    """With other nouns, so that the model cannot learn its answers by heart."""
    text, new = " ".join(story.sentences), {}
    for kind, name in story.parts:
        nouns, old = lists[_LISTS[kind]], name.split()[-1]
        if old in nouns and (other := rng.choice(nouns)) not in text and rng.random() < 0.6:
            new[old] = other
            text += f" {other}"

    def swap(text: str) -> str:
        return _WORD.sub(lambda found: new.get(found[0], found[0]), text)

    def swapped(happening: Happening) -> Happening:
        return happening._replace(parts=tuple((kind, swap(name)) for kind, name in happening.parts))

    return WrittenStory(
        tuple(map(swap, story.sentences)),
        tuple(tuple(map(swapped, own)) for own in story.happenings),
        tuple((swap(question), swap(answer)) for question, answer in story.questions),
    )


def _with_remark(story: WrittenStory, remark: str, rng: random.Random) -> WrittenStory:
    """Sometimes, and only if it names nothing that the story or its questions do."""
    text = " ".join((*story.sentences, *(question for question, _ in story.questions)))
    if rng.random() > 0.4 or any(word in text for word in _WORD.findall(remark) if len(word) > 3):
        return story
    at = rng.randint(0, len(story.sentences))
    return story._replace(
        sentences=(*story.sentences[:at], remark, *story.sentences[at:]),
        happenings=(*story.happenings[:at], (), *story.happenings[at:]),
    )


def _replay(world: World, text: str, happenings: Sequence[Sequence[Happening]]) -> None:
    """Puts the story's people, places and things in place of the world's own."""
    cast: dict[str, Entity] = {}
    for verb, parts in (happening for own in happenings for happening in own):
        entities = [cast.setdefault(name, _entity(kind, name, text)) for kind, name in parts]
        getattr(world, _METHODS.get(verb, verb))(*entities)
    world.people, world.places, world.things = (
        [entity for entity in cast.values() if entity.kind == kind]
        for kind in (PERSON, PLACE, THING)
    )


def _entity(kind: str, name: str, text: str) -> Entity:
    """A person's pronoun is not known."""
    has_article = name[0].islower() and name != "home"
    short = name.split(" of ")[0].split()[-1] if has_article else name
    if text.count(short) > text.count(name) + text.count(f"the {short}"):  # It may be another's.
        short = name
    pronoun = "" if kind == PERSON else "they" if name.endswith("s") else "it"
    return Entity(kind, name, short, has_article, pronoun, is_told=True)

"""Scores a story model on bAbI and ibAbI, as they are and with other names, and on free prose.

python -m benchmarks.any_story --babi=tasks_1-20_v1-2.tar.gz [--model=any_story]
"""

import collections
import dataclasses
import itertools
import random
import re
import statistics
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from absl import flags

import glt_tf
from glt_tf.commands import running
from glt_tf.data.question import DECLINE, is_same_answer
from glt_tf.tasks.stories import ibabi
from glt_tf.tasks.stories.any_story.generator.retelling import written_stories
from glt_tf.tasks.stories.files import read_stories
from glt_tf.tasks.stories.text import StoryQuestion

FLAGS = flags.FlagValues()
flags.DEFINE_string("model", "any_story", "A run folder or a bundled model.", FLAGS)
flags.DEFINE_string("babi", None, "bAbI's archive or folder.", FLAGS)
flags.DEFINE_string(
    "prose", str(Path(__file__).with_name("prose_stories.jsonl")), "Questions.", FLAGS
)

# What is replaced, and what by. No retold story has the new names' main nouns.
_MEN = "Antoine Bernhard Bill Brian Daniel Fred Greg Jason Jeff John Julius Sumit Yann"
_WOMEN = "Emily Gertrude Jessica Julie Lily Mary Sandra Winona"
_NEW_MEN = """Bartholomew Kwame Dmitri Jean-Luc Hiroshi Mark Rajesh Giovanni Pieter_van_Dijk
Mohammed Иван Will Luis_Ortega Sven Thomas Chase"""
_NEW_WOMEN = "Alicia Ngozi Ольга Mary_Jane Rose Priya Zoë Ingrid Fatima Beatriz Grace Yumiko"
_NOUNS = """box_of_chocolates bathroom bedroom cinema garden hallway kitchen office park school
apple football milk bread pajamas box chest chocolate container suitcase rectangle sphere square
triangle frog lion rhino swan"""
_NEW_NOUNS = """bunker arboretum sorting_annex grain_silo crypt mezzanine leather_tannery 图书馆
clamp plug funnel brace hockey_puck strand_of_beads sextant anvil abacus wug blicket zorp кружка dax
magnet sprocket sewing_bobbin gasket tuba prism pulley cog otter heron"""
_ANIMALS = {"mouse": "mice", "wolf": "wolves", "cat": "cats", "sheep": "sheep"}
_NEW_ANIMALS = {
    "louse": "lice",
    "lynx": "lynxes",
    "stoat": "stoats",
    "snark": "snarks",
    "guppy": "guppies",
}


def renamed(question: StoryQuestion, rng: random.Random) -> StoryQuestion:
    """Each question gets its own new words. People keep their gender.

    In "Where will Sumit go?" the answer is not in the story, so it cannot be another word.
    """
    pairs = [(_MEN.split(), _phrases(_NEW_MEN)), (_WOMEN.split(), _phrases(_NEW_WOMEN))]
    if not question.text.startswith("Where will"):
        pairs.append((_phrases(_NOUNS), _phrases(_NEW_NOUNS)))
    new = {
        a.lower(): b
        for old, own in pairs
        for a, b in zip(old, rng.sample(own, len(old)), strict=True)
    }
    if question.kind == "qa15":
        for old, one in zip(_ANIMALS, rng.sample(list(_NEW_ANIMALS), len(_ANIMALS)), strict=True):
            new |= {old: one, _ANIMALS[old]: _NEW_ANIMALS[one], f"a {old}": f"a {one}"}
    pattern = re.compile(rf"\b({'|'.join(map(re.escape, new))})\b", re.IGNORECASE)

    def swap(found: re.Match[str]) -> str:
        word = new[found[0].lower()]
        return word[0].upper() + word[1:] if found[0][0].isupper() else word

    answer = pattern.sub(swap, question.answer or "")
    if question.kind == "qa15":  # "sheep" alone is the plural.
        answer = new[f"a {question.answer}"].removeprefix("a ")
    return dataclasses.replace(
        question,
        text=pattern.sub(swap, question.text),
        story=tuple(pattern.sub(swap, sentence) for sentence in question.story),
        answer=answer,
        feedback=question.feedback and pattern.sub(swap, question.feedback),
    )


def _phrases(text: str) -> list[str]:
    return [word.replace("_", " ") for word in text.split()]


def errors(model: Any, questions: Iterable[StoryQuestion]) -> tuple[dict[str, float], float]:
    """Each task's error after any reply, and the share of right decisions, in percent."""
    wrong, decisions = collections.defaultdict(list), []
    for question, first, final in model.dialogues(questions):
        is_right = is_same_answer(final.answer, question.answer) and not final.declined
        is_right = bool(final.declined) if question.expected == DECLINE else is_right
        wrong[question.kind or question.expected or "answer"].append(100 * (not is_right))
        decisions.append(100 * (bool(first.clarification) == bool(question.clarification)))
    return {kind: statistics.fmean(each) for kind, each in wrong.items()}, statistics.fmean(
        decisions
    )


def test_sets() -> Iterator[tuple[str, list[StoryQuestion]]]:
    rng = random.Random(0)
    each = (ibabi.ibabi_questions(task, "test", 1000, 0.5, 0) for task in ibabi.TASKS)
    sets = {"ibAbI": list(itertools.chain.from_iterable(each))}
    if FLAGS.babi:
        sets["bAbI"] = list(read_stories(Path(FLAGS.babi).expanduser()))
    for name, questions in sets.items():
        yield name, questions
        yield f"{name}, renamed", [renamed(question, rng) for question in questions]
    if FLAGS.prose:
        yield "Prose", list(read_stories(Path(FLAGS.prose).expanduser()))
    yield "Held-out written stories", list(held_out_questions())


def held_out_questions() -> Iterator[StoryQuestion]:
    """The writers' own, about the written stories that training leaves out."""
    for story in written_stories("val"):
        for text, answer in story.questions:
            # Without a kind, answered and declined questions are scored apart.
            yield dataclasses.replace(story.asked(text, answer), kind=None)


def main() -> None:
    model = glt_tf.load(FLAGS.model)
    for name, questions in test_sets():
        by_task, decisions = errors(model, questions)
        listed = ", ".join(f"{kind} {error:.1f}" for kind, error in by_task.items())
        mean = statistics.fmean(by_task.values())
        print(
            f"{name}: mean error {mean:.2f}%, right decisions {decisions:.1f}%. {listed}",
            flush=True,
        )


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)

"""What a training question's stored answer asks of the model: its own words, or the story's."""

import collections
import dataclasses
import re

from glt_tf.tasks.stories.any_story.words import LINKING
from glt_tf.tasks.stories.text import StoryQuestion

# How a question back begins, by the first word of the one in the data. The candidates follow.
OPENINGS = {
    "who": "Who do you mean",
    "which": "Which do you mean",
    "what": "Which ones do you mean",
}
_BEFORE_NAME = re.compile(r"^((in|at|on|to) )?(the|an?|his|her|their|my|our|your) ", re.IGNORECASE)
_BETWEEN_ITEMS = re.compile(r",(?![\s\d])|(?<!\d),(?=\d)")
_SPOKEN = {"yes", "no", "maybe", "nothing", "nobody", "none", *"nsew"}
_WORD = re.compile(r"\w+")
_SLIGHT = set(LINKING.split())
_LEAST_OVERLAP = 0.5


def opening_of(question: StoryQuestion) -> str:
    return OPENINGS.get((question.clarification or "").lower().split()[0], OPENINGS["which"])


def items_of(question: StoryQuestion) -> list[str]:
    """The parts of its answer, without "the" and "in his". A list is written "apple,milk"."""
    items = (_BEFORE_NAME.sub("", x.strip()) for x in _BETWEEN_ITEMS.split(question.answer or ""))
    return [item.lower() if item.lower() in _SPOKEN else item for item in items if item]


def is_spoken(question: StoryQuestion, item: str) -> bool:
    """Whether an answer is one of the model's own words, which the story need not have."""
    return (question.kind == "qa20" and question.text.startswith("Where will")) or item in _SPOKEN


def with_quoted_answer(question: StoryQuestion) -> StoryQuestion:
    """An answer that rewords a phrase of the story becomes that phrase."""
    items, story = items_of(question), " ".join(question.story).lower()
    if len(items) != 1 or " " not in items[0] or items[0].lower() in story:
        return question
    wanted = collections.Counter(x for x in _WORD.findall(items[0].lower()) if x not in _SLIGHT)
    best, phrase = _LEAST_OVERLAP, question.answer
    for sentence in question.story:
        words = [x for x in _WORD.finditer(sentence) if x[0].lower() not in _SLIGHT]
        lower = [x[0].lower() for x in words]
        hits = [index for index, word in enumerate(lower) if word in wanted]
        for start, end in ((a, b) for a in hits for b in hits if 0 <= b - a <= 2 * wanted.total()):
            shared = (collections.Counter(lower[start : end + 1]) & wanted).total()
            if (overlap := 2 * shared / (end + 1 - start + wanted.total())) > best:
                best, phrase = overlap, sentence[words[start].start() : words[end].end()]
    return dataclasses.replace(question, answer=phrase)

"""What the open CAN trains on: generated and written prose, ibAbI, and the user's files."""

import collections
import hashlib
import itertools
import random
from collections.abc import Sequence
from pathlib import Path

from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.batch import Examples
from glt_tf.data.question import DECLINE, Skipped
from glt_tf.data.tokenizer import ASKS, Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.stories import ibabi
from glt_tf.tasks.stories.any_story import examples
from glt_tf.tasks.stories.any_story.generator.questions import WORD_ANSWERS, prose_questions
from glt_tf.tasks.stories.any_story.generator.retelling import written_nouns, written_questions
from glt_tf.tasks.stories.any_story.generator.wording import ANY, taught_words
from glt_tf.tasks.stories.any_story.vocabulary import OpenVocabulary, english, entries
from glt_tf.tasks.stories.story_data import babi_split
from glt_tf.tasks.stories.text import StoryQuestion
from glt_tf.tasks.stories.three_facts import three_fact_questions

_FILE_SHARE, _IBABI_SHARE = 0.44, 0.06
_WRITTEN_SHARE = 0.45  # of the rest
_HARDER = dict.fromkeys(("qa2", "qa14", "qa16", "qa18", "qa19"), 2.0)
_HARDER |= {"qa3": 3, "qa7": 1.5, "qa8": 1.5, "qa17": 4}
# The cost of a story grows with its square, so one with more sentences is drawn less often.
_LONG = 24
_BLOCK = 32768
_COMMON = 12000  # of the words, for the generator to draw on


def any_story_data(
    paths: Sequence[Path],
    tasks: Sequence[int],
    vocabulary: Vocabulary,
    validation_size: int,
    max_sentences: int,
    seed: int,
) -> TrainingData:
    """`vocabulary` is that of the model to start from, if there is one."""
    if not isinstance(vocabulary, OpenVocabulary):
        raise InputError("the task any_story can start only from a model such as any_story")
    training, validation = map(_usable, babi_split(paths, tasks, 0, seed))
    if paths and not training:
        raise InputError(f"{paths[0]}: has no question with an answer")
    spoken = sorted({item for q in training for item in _spoken_items(q)})
    openings = [ASKS + opening for opening in examples.OPENINGS.values()]
    words = vocabulary if vocabulary.forms else english(taught_words())
    words = words.extended((), [*openings, *WORD_ANSWERS, *spoken])
    common = set(words.words[:_COMMON])
    forms = [(form, tag) for form, tag, _ in entries(words.forms) if form in common]
    lists = {name: [form for form, tag in forms if tag in tags] for name, tags in ANY.items()}
    lists |= written_nouns()
    make = examples.ExampleMaker(words, max_sentences)
    own, held_out = _Weighted(training), _Weighted(validation)
    digest = hashlib.sha256(ascii([(q.story[-1], q.text, q.answer) for q in training]).encode())

    def make_block(block: int) -> Examples:
        return make(_draw(lists, own, "train", _BLOCK, seed << 20 | block), (seed, block))

    later = examples.Later(lambda: make(_draw(lists, held_out, "val", validation_size, 0), (0,)))
    return TrainingData(
        words,
        objects.STORY,
        0,
        make_block,
        passes=1,
        validation=later,  # type: ignore[arg-type]
        longest=max_sentences,
        fingerprint=digest.hexdigest()[:16],
    )


def _usable(questions: Sequence[StoryQuestion]) -> list[StoryQuestion]:
    skipped, kept = Skipped(), []
    for question in questions:
        if question.problem or (question.answer is None and question.expected != DECLINE):
            skipped.add(question, question.problem or "no answer")
        else:
            kept.append(question)
    skipped.warn()
    return kept


def _spoken_items(question: StoryQuestion) -> list[str]:
    """The parts of its answer that the story does not have."""
    story = " ".join(question.story).lower()
    items = [] if question.kind == "qa15" else examples.items_of(question)
    return [x for x in items if examples.is_spoken(question, x.lower()) or x.lower() not in story]


class _Weighted:
    """Each kind of question counts alike, however many it has, and bAbI's harder ones for more."""

    def __init__(self, questions: Sequence[StoryQuestion]) -> None:
        self.questions = questions
        weights = [(q.kind, min(1, (_LONG / len(q.story)) ** 2)) for q in questions]
        totals = collections.defaultdict[str | None, float](float)
        for kind, weight in weights:
            totals[kind] += weight
        shares = (weight * _HARDER.get(kind or "", 1) / totals[kind] for kind, weight in weights)
        self.sums = list(itertools.accumulate(shares))


def _draw(
    lists: dict[str, list[str]], given: _Weighted, part: str, count: int, seed: int
) -> list[StoryQuestion]:
    rng, questions = random.Random(f"mix {part} {seed}"), []
    if given.questions:
        drawn = rng.choices(given.questions, cum_weights=given.sums, k=round(_FILE_SHARE * count))
        # Copies of bAbI often lack most of task 3, so half of its share is generated.
        third = [index for index, question in enumerate(drawn) if question.kind == "qa3"][::2]
        made = three_fact_questions(len(third), seed + 2**40 if part == "val" else seed)
        for index, question in zip(third, made, strict=True):
            drawn[index] = question
        questions += drawn
    for task in ibabi.TASKS:
        questions += ibabi.ibabi_questions(task, part, round(_IBABI_SHARE * count / 3), 0.4, seed)
    written = written_questions(part, seed, lists)
    questions += itertools.islice(written, round(_WRITTEN_SHARE * (count - len(questions))))
    prose = prose_questions((part, seed), lists)
    return [*questions, *itertools.islice(prose, count - len(questions))]

"""What `any_story` trains on: generated and written prose, ibAbI, and the user's files."""

import collections
import dataclasses
import functools
import hashlib
import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.batch import Examples
from glt_tf.data.question import DECLINE, Skipped
from glt_tf.data.tokenizer import ASKS, Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.stories import ibabi
from glt_tf.tasks.stories.any_story import answers
from glt_tf.tasks.stories.any_story.examples import SpanExampleMaker
from glt_tf.tasks.stories.any_story.generator.cloze import cloze_questions
from glt_tf.tasks.stories.any_story.generator.lists import first_names, word_lists
from glt_tf.tasks.stories.any_story.generator.notes import written_notes
from glt_tf.tasks.stories.any_story.generator.paths import path_question
from glt_tf.tasks.stories.any_story.generator.questions import WORD_ANSWERS, prose_questions
from glt_tf.tasks.stories.any_story.generator.renaming import Renamer
from glt_tf.tasks.stories.any_story.generator.retelling import written_questions
from glt_tf.tasks.stories.any_story.generator.wording import taught_words
from glt_tf.tasks.stories.any_story.vocabulary import OpenVocabulary, english, entries
from glt_tf.tasks.stories.config import OpenCANConfig
from glt_tf.tasks.stories.open_can.examples import ExampleMaker
from glt_tf.tasks.stories.story_data import babi_split
from glt_tf.tasks.stories.text import StoryQuestion
from glt_tf.tasks.stories.three_facts import three_fact_questions

# Of the examples. Those of a source that a run lacks go to the others.
_SHARES = {"files": 0.29, "ibabi": 0.04, "prose": 0.34, "retold": 0.12, "notes": 0.11}
_SHARES |= {"reading": 0.045, "cloze": 0.06}
# The weights of bAbI's tasks, where a kind of question usually has 1
_HARDER = dict.fromkeys(("qa2", "qa5", "qa7", "qa8", "qa15"), 2.0)
_HARDER |= {"qa3": 4, "qa14": 6, "qa16": 4, "qa17": 13, "qa18": 4, "qa19": 12, "qa20": 4}
_LONG = 24  # A story with more sentences costs more, and is drawn less often.
_BLOCK = 32768
_RENAMED = 0.5  # the share of bAbI's stories that get other names
_LEAST_USES = (
    3  # of an answer in --reading that its story lacks, to become one of the model's words
)

Group = list[StoryQuestion]  # about one story


def any_story_data(
    paths: Sequence[Path],
    reading: Sequence[Path],
    tasks: Sequence[int],
    vocabulary: Vocabulary,
    validation_size: int,
    config: Any,
    seed: int,
) -> TrainingData:
    """`vocabulary` is that of the model to start from, if there is one."""
    if not isinstance(vocabulary, OpenVocabulary):
        raise InputError("the task any_story can start only from a model such as any_story")
    files, held_out_files = map(_usable, babi_split(paths, tasks, 0, seed))
    texts, held_out_texts = map(_usable, babi_split(reading, (), 0, seed))
    for given, found in ((paths, files), (reading, texts)):
        if given and not found:
            raise InputError(f"{given[0]}: has no question with an answer")
    uses = collections.Counter(item for q in texts for item in _spoken_items(q))
    spoken = {item for q in files for item in _spoken_items(q)}
    spoken |= {item for item, count in uses.items() if count >= _LEAST_USES and " " not in item}
    openings = [ASKS + opening for opening in answers.OPENINGS.values()]
    words = vocabulary if vocabulary.forms else english(taught_words())
    words = words.extended((), [*openings, *WORD_ANSWERS, *sorted(spoken)])
    maker = ExampleMaker if isinstance(config, OpenCANConfig) else SpanExampleMaker
    make = maker(words, config.max_sentences)
    training, validation = (
        _Mix(words, "train", files, texts),
        _Mix(words, "val", held_out_files, held_out_texts),
    )
    digest = hashlib.sha256(
        ascii([(q.story[-1], q.text, q.answer) for q in files + texts]).encode()
    )

    def make_block(block: int) -> Examples:
        return make(training.draw(_BLOCK, seed << 20 | block), (seed, block))

    def not_generated() -> Examples:
        notes = itertools.chain.from_iterable(written_notes("val"))
        return make([*notes, *held_out_texts][:validation_size], (0,))

    return TrainingData(
        words,
        objects.STORY,
        0,
        make_block,
        passes=1,
        validation=_Later(lambda: make(validation.draw(validation_size, 0), (0,))),  # type: ignore[arg-type]
        longest=config.max_sentences,
        fingerprint=digest.hexdigest()[:16],
        calibration=_Later(not_generated),  # type: ignore[arg-type]
    )


class _Later:
    """Examples that are made when first used, by which time TensorFlow has been set up."""

    def __init__(self, make: Callable[[], Examples]) -> None:
        self._examples = functools.cache(make)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._examples(), name)

    def __len__(self) -> int:
        return len(self._examples())


def _usable(questions: Sequence[StoryQuestion]) -> list[StoryQuestion]:
    skipped, kept = Skipped(), []
    for question in questions:
        if question.problem or (question.answer is None and question.expected != DECLINE):
            skipped.add(question, question.problem or "no answer")
        else:
            kept.append(
                answers.with_quoted_answer(question) if " " in (question.answer or "") else question
            )
    skipped.warn()
    return kept


def _spoken_items(question: StoryQuestion) -> list[str]:
    """The parts of its answer that the story does not have."""
    story = " ".join(question.story).lower()
    items = [] if question.kind == "qa15" else answers.items_of(question)
    return [x for x in items if answers.is_spoken(question, x) or x.lower() not in story]


def _by_story(questions: Sequence[StoryQuestion]) -> list[Group]:
    return [list(own) for _, own in itertools.groupby(questions, lambda q: q.story)]


class _Mix:
    """The sources of one `part`, "train" or "val". Each gives questions without end."""

    def __init__(
        self,
        words: OpenVocabulary,
        part: str,
        files: list[StoryQuestion],
        texts: list[StoryQuestion],
    ) -> None:
        self._part, self._words = part, words
        self._lists, self._genders = word_lists(words), first_names(words)
        self._files, self._texts = _by_story(files), _by_story(texts)
        # Each kind of question counts alike, however many it has, and bAbI's harder ones for more.
        weights = [min(1, (_LONG / len(own[0].story)) ** 1.5) for own in self._files]
        totals = collections.defaultdict[str | None, float](float)
        for own, weight in zip(self._files, weights, strict=True):
            totals[own[0].kind] += weight * len(own)
        kinds = (own[0].kind for own in self._files)
        shares = (
            x * _HARDER.get(kind or "", 1) / totals[kind]
            for kind, x in zip(kinds, weights, strict=True)
        )
        self._sums = list(itertools.accumulate(shares))

    def draw(self, count: int, seed: int) -> list[StoryQuestion]:
        rng, part = random.Random(f"mix {self._part} {seed}"), self._part
        rename = Renamer(rng, self._lists, self._genders)
        sources = {
            "prose": prose_questions((part, seed), self._lists),
            "retold": written_questions(part, seed, self._lists),
            "ibabi": self._ibabi(rng, rename),
            "notes": self._varied(written_notes(part), rng, rename),
        }
        if self._files:
            sources["files"] = self._from_files(rng, rename)
        if self._texts:
            sources["reading"] = self._varied(self._texts, rng, rename)
        if self._texts and self._clozes:
            sources["cloze"] = self._cloze(rng)
        total = sum(_SHARES[name] for name in sources)
        sizes = {name: max(round(count * _SHARES[name] / total), 1) for name in sources}
        return [q for name, own in sources.items() for q in itertools.islice(own, sizes[name])]

    def _from_files(self, rng: random.Random, rename: Renamer) -> Iterator[StoryQuestion]:
        while True:
            (own,) = rng.choices(self._files, cum_weights=self._sums)
            # Copies of bAbI often lack most of task 3, so most of its share is generated.
            if own[0].kind == "qa3" and rng.random() < 0.7:
                own = three_fact_questions(1, rng.getrandbits(48))
                own = [dataclasses.replace(own[0], kind="qa3")]
            elif own[0].kind == "qa19" and self._part == "train" and rng.random() < 0.35:
                own = [path_question(rng)]
            is_babi = (own[0].kind or "").startswith("qa")
            yield from rename(own) if is_babi and rng.random() < _RENAMED else own

    def _ibabi(self, rng: random.Random, rename: Renamer) -> Iterator[StoryQuestion]:
        for task in itertools.cycle(ibabi.TASKS):
            for q in ibabi.ibabi_questions(task, self._part, 5, 0.4, rng.getrandbits(48)):
                if q.feedback and task != 7:  # The model is told the candidate that a reply means.
                    q = dataclasses.replace(q, feedback=q.candidates[0])
                yield from rename([q]) if rng.random() < _RENAMED else [q]

    def _varied(
        self, groups: list[Group], rng: random.Random, rename: Renamer
    ) -> Iterator[StoryQuestion]:
        """Each file counts by the square root of its size."""
        files = [own[0].place.rpartition(",")[0] for own in groups]
        sizes = collections.Counter(files)
        sums = list(itertools.accumulate(sizes[file] ** -0.5 for file in files))
        while True:
            yield from rename(rng.choices(groups, cum_weights=sums)[0])

    @functools.cached_property
    def _clozes(self) -> list[tuple[tuple[str, ...], list[tuple[int, StoryQuestion]]]]:
        forms = {form: (tag, lemma or form) for form, tag, lemma in entries(self._words.forms)}
        texts = [*self._texts, *written_notes(self._part)]
        stories, rng = dict.fromkeys(own[0].story for own in texts), random.Random(0)
        found = ((story, list(cloze_questions(story, forms, rng))) for story in stories)
        return [(story, own) for story, own in found if own]

    def _cloze(self, rng: random.Random) -> Iterator[StoryQuestion]:
        """A few about each passage of a text."""
        while True:
            story, own = rng.choice(self._clozes)
            middle = rng.choice(own)[0]
            start, end = max(middle - rng.randint(1, 3), 0), middle + rng.randint(1, 3)
            inside, passage = [q for place, q in own if start <= place < end], story[start:end]
            for q in rng.sample(inside, min(len(inside), 6)):
                yield dataclasses.replace(q, story=passage)

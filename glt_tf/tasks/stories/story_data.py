"""Stories as training data. An ambiguous problem is two examples: before the reply, and after."""

import hashlib
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.batch import NO_TOKEN, Examples, trim_tokens
from glt_tf.data.question import Skipped
from glt_tf.data.tokenizer import ENDINGS, Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.stories import ibabi
from glt_tf.tasks.stories.files import read_stories
from glt_tf.tasks.stories.text import StoryQuestion, output_words, words_of
from glt_tf.tasks.stories.three_facts import three_fact_questions

Split = tuple[list[StoryQuestion], list[StoryQuestion]]  # for training, and for validation


def babi_split(paths: Sequence[Path], tasks: Sequence[int], generated: int, seed: int) -> Split:
    """The last tenth of each file is for validation. Task 3 gets `generated` more questions."""
    training, validation = [], []
    everything = itertools.chain.from_iterable(read_stories(p, "train", tasks) for p in paths)
    for _, rows in itertools.groupby(everything, lambda q: q.place.rpartition(",")[0]):
        questions = list(rows)
        cut = len(questions) - len(questions) // 10 or 1
        training += questions[:cut]
        validation += questions[cut:]
    if any(question.kind == "qa3" for question in training):
        training += three_fact_questions(generated, seed)
    return training, validation


def ibabi_split(tasks: Sequence[int], problems: int, ratio: float, seed: int) -> Split:
    if unknown := set(tasks) - set(ibabi.TASKS):
        raise InputError(f"ibAbI has the tasks 1, 4 and 7, not {min(unknown)}")

    def make(part: str, count: int, seed: int) -> list[StoryQuestion]:
        each = (ibabi.ibabi_questions(t, part, count, ratio, seed) for t in tasks or ibabi.TASKS)
        return list(itertools.chain.from_iterable(each))

    return make("train", problems, seed), make("val", problems // 10 + 1, 0)


def story_data(
    split: Split, vocabulary: Vocabulary, validation_size: int, max_sentences: int
) -> TrainingData:
    """`vocabulary` is extended as needed. Stories are cut to their last `max_sentences`."""
    rows = _Rows(max_sentences)
    cut = rows.add(split[0])
    if not cut or rows.add(split[1]) == cut:
        raise InputError(rows.skipped.first or "training needs at least ten questions with answers")
    rows.skipped.warn()
    words = {word for sentence in rows.sentences.values() for word in sentence[1]}
    outputs = sorted({word for output in rows.outputs for word in output})
    vocabulary = vocabulary.extended(words, [*ENDINGS, *outputs])
    everything = rows.examples(vocabulary)
    held_out = cut + np.random.default_rng(0).permutation(len(everything) - cut)[:validation_size]
    training = everything.subset(np.arange(cut))
    return TrainingData(
        vocabulary,
        objects.STORY,
        0,
        make_block=lambda _: training,
        passes=1,
        validation=everything.subset(held_out[np.argsort(everything.lengths[held_out])]),
        longest=int(training.lengths.max()),
        fingerprint=rows.digest.hexdigest()[:16],
    )


class _Rows:
    """Examples as indices into one table of distinct sentences, whose row 0 is empty."""

    def __init__(self, max_sentences: int) -> None:
        self._max_sentences = max_sentences
        self.sentences: dict[str, tuple[int, list[str]]] = {"": (0, [])}
        self._queries: list[tuple[int, int]] = []
        self._stories: list[list[int]] = []
        self.outputs: list[list[str]] = []
        self.skipped = Skipped()
        self.digest = hashlib.sha256()

    def add(self, questions: Iterable[StoryQuestion]) -> int:
        """Returns how many examples there are now."""
        for q in questions:
            try:
                if q.problem or q.answer is None:
                    raise InputError(q.problem or "no answer")
                story = list(map(self._index, q.story[-self._max_sentences :]))
                turns = [(self._index(q.feedback or ""), output_words(q.answer, False))]
                if q.clarification:
                    turns.append((0, output_words(q.clarification, True)))
                asked = self._index(q.text or "?")
            except InputError as error:
                self.skipped.add(q, error)
                continue
            for reply, output in turns:
                self._queries.append((asked, reply))
                self._stories.append(story)
                self.outputs.append(output)
            self.digest.update(repr((story, q.text, turns)).encode())
        return len(self.outputs)

    def _index(self, text: str) -> int:
        if text not in self.sentences:
            self.sentences[text] = len(self.sentences), words_of(text)
        return self.sentences[text][0]

    def examples(self, vocabulary: Vocabulary) -> Examples:
        ids, answer_ids = vocabulary.ids, {word: i for i, word in enumerate(vocabulary.answers)}
        table = _padded([[ids[w] for w in words] for _, words in self.sentences.values()], 0)
        stories = _padded(self._stories, 0)
        sizes = np.count_nonzero(stories, axis=1)

        def read(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return trim_tokens(table[stories[rows, : sizes[rows].max()]]), sizes[rows]

        answers = _padded([[answer_ids[w] for w in output] for output in self.outputs], NO_TOKEN)
        return Examples(table[self._queries], np.arange(len(sizes)), answers, read, sizes)


def _padded(rows: Sequence[Sequence[int]], filler: int) -> np.ndarray:
    lengths = np.array(list(map(len, rows)))
    padded = np.full((len(rows), lengths.max()), filler, np.int32)
    padded[np.arange(lengths.max()) < lengths[:, None]] = list(itertools.chain.from_iterable(rows))
    return padded

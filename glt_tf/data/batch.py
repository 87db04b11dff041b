"""Questions as arrays: a pool of examples, a batch taken from it, and padding to buckets."""

import dataclasses
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

# XLA compiles once for each shape, so sizes are rounded up to these.
WORD_BUCKETS = (8, 12, 16, 24, 40, 64)
OBJECT_BUCKETS = (10, 20, 36, 64)
NO_TOKEN = -1  # pads an answer of several words


class Batch(NamedTuple):
    """A model's inputs. For a story, see `tasks.stories.models.story_model.StoryModel`."""

    tokens: np.ndarray  # int32 [batch, sentences, words], 0 pads
    objects: np.ndarray  # float32 [batch, objects, size]
    num_objects: np.ndarray  # int32 [batch]

    def take(self, rows: np.ndarray | slice) -> "Batch":
        """Some rows, without the token padding that they do not need."""
        return Batch(trim_tokens(self.tokens[rows]), self.objects[rows], self.num_objects[rows])

    @property
    def object_bucket(self) -> int:
        count = self.objects.shape[1]
        return next((n for n in OBJECT_BUCKETS if n >= count), 1 << (count - 1).bit_length())


@dataclasses.dataclass(frozen=True)
class Examples:
    """Questions with their answers. Programs are not kept: they never reach a model."""

    tokens: np.ndarray  # [examples, sentences, words]
    scenes: np.ndarray  # [examples], arguments for `read_scenes`
    answers: np.ndarray  # [examples] or [examples, words], indices into the vocabulary's answers
    read_scenes: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # objects and their counts
    story_sizes: np.ndarray | None = None  # [examples], in sentences
    # [examples]. Those with one number are about one story, and are cheaper in one batch.
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.answers)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of tokens in each question, or of sentences in each story. [examples]"""
        if self.story_sizes is not None:
            return self.story_sizes
        return np.count_nonzero(self.tokens, axis=(1, 2))

    def subset(self, rows: np.ndarray) -> "Examples":
        sizes = None if self.story_sizes is None else self.story_sizes[rows]
        tokens, scenes, answers = self.tokens[rows], self.scenes[rows], self.answers[rows]
        groups = None if self.groups is None else self.groups[rows]
        return dataclasses.replace(
            self, tokens=tokens, scenes=scenes, answers=answers, story_sizes=sizes, groups=groups
        )

    def batch(self, rows: np.ndarray | slice) -> tuple[Batch, np.ndarray]:
        """The inputs and answers of `rows`."""
        objects, counts = self.read_scenes(self.scenes[rows])
        tokens = trim_tokens(self.tokens[rows]).astype(np.int32)
        answers = self.answers[rows].astype(np.int32)
        if answers.ndim == 2:
            answers = answers[:, (answers != NO_TOKEN).any(axis=0)]
        return Batch(tokens, objects, counts.astype(np.int32)), answers


def no_objects(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Examples.read_scenes` for questions that are about no scene."""
    return np.zeros((len(rows), 1, 0), np.float32), np.zeros(len(rows), np.int32)


def trim_tokens(tokens: np.ndarray) -> np.ndarray:
    sentences, words = np.nonzero(tokens.any(axis=0))
    return tokens[:, : sentences.max(initial=0) + 1, : words.max(initial=0) + 1]


def pad_to(array: np.ndarray, *shape: int) -> np.ndarray:
    """Zero-pads the end of each axis."""
    return np.pad(array, [(0, want - have) for want, have in zip(shape, array.shape, strict=True)])

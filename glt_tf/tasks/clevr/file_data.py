"""A file of questions as training data."""

import array
import dataclasses
import hashlib
import logging
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import tqdm

from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.batch import Examples
from glt_tf.data.doubts import quoted
from glt_tf.data.identity import Key
from glt_tf.data.question import Skipped, canonical_answer
from glt_tf.data.scope import Ranges
from glt_tf.data.sources import ObjectSource
from glt_tf.data.spelling import REAL_WORDS
from glt_tf.data.tokenizer import UNKNOWN, Vocabulary, split_question
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.clevr.generator.examples import spoken_words
from glt_tf.tasks.clevr.generator.families import CLEVR_FAMILIES
from glt_tf.tasks.clevr.generator.questions import QuestionGenerator
from glt_tf.tasks.clevr.questions import read_questions

_MAX_SENTENCES = 8  # Every row is padded to the most that any has.
_MEANINGFUL = frozenset(("a", "as", "of", "on", "other", "that"))
_log = logging.getLogger(__name__)


def find_training_file(data_dir: Path, kind: str) -> Path:
    """The train split's "questions" or "scenes" in a CLEVR, CoGenT or CLEVR-Humans folder."""
    if not data_dir.is_dir():
        raise InputError(f"{data_dir}: no such folder")
    for pattern in (f"{kind}/*train*.json*", "*train*.json*", f"*/{kind}/*train*.json*"):
        visible = (path for path in data_dir.glob(pattern) if not path.name.startswith("."))
        found = sorted(path for path in visible if ("scene" in path.name) == (kind == "scenes"))
        if len(found) > 1:
            names = ", ".join(path.name for path in found)
            raise InputError(
                f"{data_dir}: several files of training {kind} ({names}); use --{kind}"
            )
        if found:
            return found[0]
    raise InputError(f"{data_dir}: no {kind}/CLEVR_train_{kind}.json; name the file with --{kind}")


def file_data(
    vocabulary: Vocabulary,
    validation_size: int,
    questions: Path,
    source: ObjectSource,
    one_in: int = 10,
    correct: bool = False,
    own_words: bool = True,
) -> TrainingData:
    """The questions of a file. Some, up to about `one_in` of them, are held out for validation.

    With `correct`, near misses of `vocabulary`'s words do not become words of their own.
    `DataSettings` describes `own_words`.
    """
    rows = _Rows(vocabulary, source, correct, own_words)
    rows.read(questions)
    if own_words:
        vocabulary = _sparing_own_words(vocabulary, rows.words, questions)
    images = np.array(rows.images)
    vocabulary = vocabulary.extended(rows.words, rows.answers)
    answer_ids = np.array([vocabulary.answers.index(answer) for answer in rows.answers])
    everything = Examples(
        rows.tokens(vocabulary), images, answer_ids[rows.answer_indices], rows.scene_reader()
    )

    held_out = _hold_out(images, min(validation_size, len(images) // one_in + 1))
    if held_out.all():
        raise InputError(f"{questions}: training needs at least two questions")
    training = everything.subset(~held_out)
    digest = hashlib.sha256()
    for part in (everything.tokens, everything.scenes, everything.answers):
        digest.update(part.tobytes())
    digest.update(rows.scene_digest.digest())
    return TrainingData(
        vocabulary,
        source.kind,
        source.size,
        make_block=lambda _: training,
        passes=1,
        validation=everything.subset(held_out),
        longest=int(training.lengths.max()),
        fingerprint=digest.hexdigest()[:16],
        ranges=rows.ranges,
    )


def _sparing_own_words(vocabulary: Vocabulary, used: Collection[str], path: Path) -> Vocabulary:
    """A new model keeps the stop words that may mean something in a world that is not CLEVR's."""
    clevr = spoken_words(QuestionGenerator(CLEVR_FAMILIES).wording)
    is_new = not vocabulary.answers
    if is_new and not set(used) <= {*clevr, *vocabulary.stop_words}:
        kept = tuple(word for word in vocabulary.stop_words if word not in _MEANINGFUL)
        vocabulary = dataclasses.replace(vocabulary, stop_words=kept)
    if dropped := [word for word in vocabulary.stop_words if word in used]:
        level = logging.WARNING if _MEANINGFUL.intersection(dropped) else logging.INFO
        cause = "see --stop_words" if is_new else "they are the model's stop words"
        _log.log(level, "%s: dropped the words %s; %s", path, quoted(dropped, 20), cause)
    return vocabulary


def _hold_out(images: np.ndarray, count: int) -> np.ndarray:
    """Marks about `count` questions, by whole scenes unless those hold far more."""
    distinct, scene_of = np.unique(images, return_inverse=True)
    rank = np.random.default_rng(0).permutation(len(distinct))[scene_of]
    held_out: np.ndarray = rank <= np.sort(rank)[count - 1]
    if held_out.sum() > min(4 * count, len(images) // 2):
        return np.random.default_rng(0).permutation(len(images)) < count
    return held_out


class _Rows:
    """A question file's usable rows, packed tightly enough for CLEVR's 700,000."""

    def __init__(
        self, known: Vocabulary, source: ObjectSource, correct: bool, own_words: bool
    ) -> None:
        self._known, self._source = known, source
        self._correct, self._own_words = correct, own_words
        self._numbers: dict[tuple[Key, str | None], int] = {}  # for each way of naming a scene
        self._identities: dict[int, tuple[Key, str | None]] = {}
        self._digests: dict[int, bytes] = {}
        self._doubts: dict[tuple[Key, str | None], tuple[str, ...]] = {}  # each scene's warnings
        self._spellings = {canonical_answer(x): x for x in reversed(known.answers)}
        self.ranges = Ranges()
        self._word_indices = array.array("i")
        self._sentences = array.array("i")  # the row and length of each
        self.words: dict[str, int] = {}
        self.answers: dict[str, int] = {}
        self.answer_indices = array.array("i")
        self.images = array.array("q")
        self.scene_digest = hashlib.sha256()

    def read(self, path: Path) -> None:
        skipped = Skipped()
        questions = read_questions(path)
        for question in tqdm.tqdm(questions, f"Reading {path.name}", unit="", delay=2, leave=False):
            try:
                if question.problem or question.answer is None:
                    raise InputError(question.problem or "no answer")
                sentences = split_question(question.text)
                if len(sentences) > _MAX_SENTENCES:
                    raise InputError(f"training takes at most {_MAX_SENTENCES} sentences")
                image = question.image_index, question.image_filename
                if image not in self._numbers:
                    self._add_scene(image)
            except InputError as error:
                skipped.add(question, error)
                continue
            skipped.doubt(question, self._doubts[image])
            self._add(sentences, self._numbers[image], question.answer)
        if not self.images:
            raise InputError(f"{skipped.first}; no question in the file can be trained on")
        skipped.warn()

    def _add_scene(self, image: tuple[Key, str | None]) -> None:
        """A scene's number is its `image_index`, unless it has none or another scene has that."""
        scene = self._source.objects(*image)
        values, number = scene.matrix(), image[0]
        content = values.round(3).tobytes()
        digest = hashlib.sha256(content).digest()
        if not isinstance(number, int) or self._digests.setdefault(number, digest) != digest:
            number = -1 - len(self._numbers)
        self._numbers[image], self._identities[number] = number, image
        self.scene_digest.update(content)
        self._doubts[image] = scene.warnings
        ranges = Ranges(most_objects=scene.count)
        if scene.count and self._source.kind == objects.SCENE_GRAPH:
            ends = (tuple(x.tolist()) for x in (values.min(axis=0), values.max(axis=0)))
            ranges = Ranges(0, scene.count, *ends)
        self.ranges = ranges | self.ranges if ranges.lowest else self.ranges | ranges

    def _add(self, sentences: list[list[str]], scene: int, answer: str) -> None:
        for words in sentences:
            words = list(map(self._corrected, words)) if self._correct else words
            self._word_indices.extend(self.words.setdefault(w, len(self.words)) for w in words)
            self._sentences.extend((len(self.images), len(words)))
        if self._own_words and answer not in self._known.answers:
            answer = self._spellings.setdefault(canonical_answer(answer), answer.rstrip("."))
        self.answer_indices.append(self.answers.setdefault(answer, len(self.answers)))
        self.images.append(scene)

    def _corrected(self, word: str) -> str:
        speller = self._known.speller
        if word in self._known.ids or word in REAL_WORDS:
            return word
        return (speller.correct if self._own_words else speller.nearest)(word) or word

    def tokens(self, vocabulary: Vocabulary) -> np.ndarray:
        """Without stop words, or sentences that have nothing else. [rows, sentences, words]"""
        kind = np.min_scalar_type(len(vocabulary.words))
        ids = np.array([vocabulary.ids[word] for word in self.words], kind)[self._word_indices]
        row, spoken = np.array(self._sentences).reshape(-1, 2).T
        length = np.add.reduceat(ids != 0, np.cumsum(spoken) - spoken, dtype=np.int8)
        row, length = row[length > 0], length[length > 0]
        index = np.arange(len(row)) - np.searchsorted(row, row)
        lengths = np.zeros((len(self.images), index.max(initial=0) + 1), np.int8)
        lengths[row, index] = length
        tokens = np.zeros((*lengths.shape, length.max(initial=1)), kind)
        tokens[np.arange(tokens.shape[2]) < lengths[..., None]] = ids[ids != 0]
        tokens[lengths[:, 0] == 0, 0, 0] = vocabulary.ids[UNKNOWN]
        return tokens

    def scene_reader(self) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """Scene graphs are small enough to keep in memory. Features are read for each batch."""
        source, identities = self._source, self._identities

        def read(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return objects.stack([source.objects(*identities[x]) for x in images.tolist()])

        if source.kind != objects.SCENE_GRAPH:
            return read
        known = np.unique(self.images)
        matrix, counts = read(known)

        def look_up(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            rows = np.searchsorted(known, images)
            return matrix[rows, : max(1, counts[rows].max())], counts[rows]

        return look_up

"""A file of questions as training data."""

import array
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import tqdm

from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.batch import Examples
from glt_tf.data.question import Skipped
from glt_tf.data.sources import ObjectSource
from glt_tf.data.tokenizer import UNKNOWN, Vocabulary, split_question
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.clevr.questions import read_questions

_MAX_SENTENCES = 8  # Every row is padded to the most that any has.


def find_training_file(data_dir: Path, kind: str) -> Path:
    """The train split's "questions" or "scenes" in a CLEVR, CoGenT or CLEVR-Humans folder."""
    if not data_dir.is_dir():
        raise InputError(f"{data_dir}: no such folder")
    for pattern in (f"{kind}/*train*.json*", "*train*.json*", f"*/{kind}/*train*.json*"):
        found = sorted(
            p for p in data_dir.glob(pattern) if ("scene" in p.name) == (kind == "scenes")
        )
        found = [path for path in found if not path.name.startswith(".")]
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
) -> TrainingData:
    """The questions of a file. Some, up to about `one_in` of them, are held out for validation.

    With `correct`, near misses of `vocabulary`'s words do not become words of their own.
    """
    rows = _Rows(vocabulary.stop_words, source, vocabulary if correct else None)
    rows.read(questions)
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
    )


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
        self, stop_words: Sequence[str], source: ObjectSource, known: Vocabulary | None
    ) -> None:
        self._known = known
        self._stop_words = set(stop_words)
        self._source = source
        self._checked: set[tuple[int, str | None]] = set()
        self._word_indices = array.array("i")
        self._sentences = array.array("i")  # row, index and length of each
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
                self._check_scene(question.image_index, question.image_filename)
            except InputError as error:
                skipped.add(question, error)
                continue
            self._add(sentences, question.image_index, question.answer)
        if not self.images:
            raise InputError(f"{skipped.first}; no question in the file can be trained on")
        skipped.warn()

    def _check_scene(self, image_index: int, image_filename: str | None) -> None:
        if (image_index, image_filename) not in self._checked:
            scene = self._source.objects(image_index, image_filename)
            self._checked.add((image_index, image_filename))
            self.scene_digest.update(scene.matrix().round(3).tobytes())

    def _add(self, sentences: list[list[str]], image_index: int, answer: str) -> None:
        if known := self._known:
            sentences = [
                [
                    word if word in known.ids else known.speller.correct(word) or word
                    for word in words
                ]
                for words in sentences
            ]
        kept = ([word for word in words if word not in self._stop_words] for words in sentences)
        for index, words in enumerate([words for words in kept if words] or [[UNKNOWN]]):
            self._word_indices.extend(self.words.setdefault(w, len(self.words)) for w in words)
            self._sentences.extend((len(self.images), index, len(words)))
        self.answer_indices.append(self.answers.setdefault(answer, len(self.answers)))
        self.images.append(image_index)

    def tokens(self, vocabulary: Vocabulary) -> np.ndarray:
        """[rows, sentences, words]"""
        row, index, length = np.array(self._sentences).reshape(-1, 3).T
        lengths = np.zeros((len(self.images), index.max() + 1), np.int8)
        lengths[row, index] = length
        ids = np.array([vocabulary.ids[word] for word in self.words])
        tokens = np.zeros((*lengths.shape, length.max()), np.min_scalar_type(len(vocabulary.words)))
        tokens[np.arange(length.max()) < lengths[..., None]] = ids[self._word_indices]
        return tokens

    def scene_reader(self) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """Scene graphs are small enough to keep in memory. Features are read for each batch."""
        source = self._source

        def read(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return objects.stack([source.objects(image) for image in images.tolist()])

        if source.kind != objects.SCENE_GRAPH:
            return read
        known = np.unique(self.images)
        matrix, counts = read(known)

        def look_up(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            rows = np.searchsorted(known, images)
            return matrix[rows, : max(1, counts[rows].max())], counts[rows]

        return look_up

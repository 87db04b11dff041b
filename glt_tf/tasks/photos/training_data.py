"""The two kinds of training data for photographs. The frozen towers run once for each."""

import collections
import dataclasses
import hashlib
import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import tqdm

from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.detections import PHOTO_BOXES, PHOTO_SIZE, TEXT_SIZES
from glt_tf.data.detector import open_photo_detector
from glt_tf.data.fields import Arrays, FieldExamples
from glt_tf.data.picture_folder import ImageFolder
from glt_tf.data.pictures import open_image
from glt_tf.data.question import Question, Skipped, canonical_answer
from glt_tf.data.question_reader import read_questions
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.photos import tags
from glt_tf.tasks.photos.examples import as_examples, from_generated
from glt_tf.tasks.photos.generator.graphs import read_graphs
from glt_tf.tasks.photos.generator.lexicon import Entry, written
from glt_tf.tasks.photos.generator.questions import frame_words, generate
from glt_tf.tasks.photos.generator.slots import Stock
from glt_tf.tasks.photos.settings import PhotoSettings
from glt_tf.tasks.photos.vocabulary import (
    LOOKED_FOR,
    NO_TEXT,
    QUALITY,
    Facts,
    checked_words,
    split_words,
)

if TYPE_CHECKING:
    from glt_tf.tasks.photos.model import PhotoGLT

_GENERATED = 8192  # in a block
_ASKED, _EACH = 128, 15  # in a block, and of one picture. A batch costs about what its pictures do.
_NO = np.array("no", object)
_HEAD_START = 160  # times an answer's share is the most bias that the loss on drift would leave it
_HELD_OUT = 0.15  # of the pictures


def generated_data(settings: PhotoSettings, vocabulary: Vocabulary, seed: int) -> TrainingData:
    graphs, lexicon = read_graphs(Path(str(settings.data_dir)).expanduser())
    stock = Stock(graphs, lexicon)
    relations = (word for name in stock.relations for word in name.split())
    texts = [*lexicon.entries, *lexicon.meanings]
    words = [*texts, *(word for text in texts for word in text.split()), *relations, *frame_words()]
    vocabulary = vocabulary.extended(words, [NO_TEXT, *lexicon.entries])
    rows = {text: row for row, text in enumerate(vocabulary.answers)}

    def examples(name: str, count: int) -> FieldExamples:
        questions = itertools.islice(generate(graphs, stock, name), count)
        return as_examples([from_generated(question, rows) for question in questions])

    def prepare(model: "PhotoGLT") -> None:
        _fill_table(model, settings, vocabulary, lexicon.entries, lexicon.meanings)

    validation = examples("validation", settings.validation_size)
    data = _data(vocabulary, lambda block: examples(f"{seed} {block}", _GENERATED), validation)
    return dataclasses.replace(data, fingerprint=str(len(graphs)), by_length=True, prepare=prepare)


def pictured_data(settings: PhotoSettings, vocabulary: Vocabulary, seed: int) -> TrainingData:
    """Whole pictures are held out. The confidence is fitted on what `questions` asks of them."""
    if NO_TEXT not in vocabulary.answers:
        raise InputError("questions about photographs need --init_from, as in configs/photos.flags")
    asked = collections.defaultdict(list)
    folder = ImageFolder(Path(str(settings.images)).expanduser())
    first, *more = (
        list(_read(x, folder)) for x in (str(settings.questions), *settings.more_questions)
    )
    for file, question, answer in itertools.chain(first, *more):
        asked[file].append((question, answer))
    if len(asked) < 2:
        raise InputError(f"{settings.questions}: needs questions about two pictures or more")
    pairs = [pair for own in asked.values() for pair in own]
    words = {word for question, _ in pairs for word in question.split()}.difference(
        vocabulary.words
    )
    answers = {answer for _, answer in pairs if not answer.isdecimal()} - {"yes", "no"}
    entries = dict.fromkeys(answers.difference(vocabulary.answers), Entry(LOOKED_FOR, QUALITY))
    vocabulary = vocabulary.extended([*words, *entries], sorted({*words, *entries}))

    seen = {file: np.zeros((PHOTO_BOXES, PHOTO_SIZE), np.float32) for file in asked}
    groups: list[list[Arrays]] = [
        [
            {"question": np.array(x, object), "answer": np.array(y, object), "objects": seen[file]}
            for x, y in own
        ]
        for file, own in sorted(asked.items())
    ]
    random.Random(0).shuffle(groups)
    cut = max(1, round(_HELD_OUT * len(groups)))
    held_out, kept = [row for own in groups[:cut] for row in own], groups[cut:]

    absent: list[np.ndarray] = []  # Questions about rare things. People ask too few of those.

    def make_block(block: int) -> FieldExamples:
        rng = random.Random(f"{seed} {block}")
        rows: list[Arrays] = []
        while len(rows) < _ASKED:
            (own,) = rng.choices(kept, list(map(len, kept)))
            rows += (chosen := rng.sample(own, min(len(own), _EACH)))
            if absent and rng.random() < len(chosen) / _EACH:
                rows.append({**own[0], "question": rng.choice(absent), "answer": _NO})
        return as_examples(rows[:_ASKED])

    def prepare(model: "PhotoGLT") -> None:
        is_resumed = int(model.table.filled[1]) == len(vocabulary.answers)
        _fill_table(model, settings, vocabulary, entries, {})
        detector = open_photo_detector(settings.detector, model.names)
        for file, vectors in tqdm.tqdm(seen.items(), "Encoding", unit=" pictures", leave=False):
            vectors[:] = detector.see(file).vectors
        counts = zip(vocabulary.answers, model.table.counts.numpy(), strict=True)
        rare = (text for text, count in counts if 0 < count < LOOKED_FOR and text not in answers)
        absent[:] = [np.array(f"is there a {text}", object) for text in rare]
        if not np.any(model.grounding.middle):
            means = [x[1:, : sum(TEXT_SIZES)].mean(axis=0) for x in seen.values()]
            model.grounding.middle.assign(np.mean(means, axis=0))
        if not is_resumed:
            _give_head_starts(model, [row for own in kept for row in own], entries)

    data = _data(vocabulary, make_block, as_examples(held_out[: settings.validation_size]))
    digest = hashlib.sha256(repr(pairs).encode()).hexdigest()[:16]
    main = {(id(seen[file]), question) for file, question, _ in first}
    fitted = [row for row in held_out if (id(row["objects"]), row["question"].item()) in main]
    data = dataclasses.replace(data, calibration=as_examples(fitted or held_out))
    return dataclasses.replace(data, fingerprint=digest, prepare=prepare, learners=_joining)


def _give_head_starts(model: "PhotoGLT", rows: Sequence[Arrays], new: Iterable[str]) -> None:
    """Gives each common new answer about even odds on its questions. Steps would take too long."""
    bias, texts = model.head.answer_bias.numpy(), model.known["answers"]
    for answer in new:
        own = [row for row in rows if row["answer"] == answer]
        if (most := _HEAD_START * len(own) / len(rows)) > 1:
            logits = model(as_examples(own[:32]).batch(slice(None))[0])
            bias[texts.index(answer)] = np.clip(-np.median(logits[:, 0]) - 1, 0, most)
    model.head.answer_bias.assign(bias)


def _joining(model: "PhotoGLT") -> list:
    """Answers alone would make the reader and the trees drift."""
    return [*model.grounding.trainable_variables, *model.head.trainable_variables]


def _data(
    vocabulary: Vocabulary, make_block: Callable[[int], FieldExamples], validation: FieldExamples
) -> TrainingData:
    return TrainingData(
        vocabulary, objects.PHOTOGRAPH, PHOTO_SIZE, make_block, 1, validation, tags.MAX_WORDS, ""
    )


def _fill_table(
    model: "PhotoGLT",
    settings: PhotoSettings,
    vocabulary: Vocabulary,
    entries: Mapping[str, Entry],
    meanings: Mapping[str, str],
) -> None:
    """With the words and texts that it does not hold yet."""
    vectors = np.zeros((0, sum(TEXT_SIZES)))
    if new := vocabulary.answers[int(model.table.filled[1]) :]:
        describe = open_photo_detector(settings.detector, model.names).text_towers.describe
        prompts = [entries.get(text, Entry()).prompt(text) for text in new]
        vectors = np.concatenate(
            [describe([x]) for x in tqdm.tqdm(prompts, "Encoding", unit=" words", leave=False)]
        )
    model.table.fill(Facts.of(vocabulary, entries, meanings), vectors)


def _read(name: str, folder: ImageFolder) -> Iterator[tuple[Path, str, str]]:
    """Each usable row's picture, words and answer. No question about ancestry is trained on."""
    barred, readable, skipped = set(written()["ancestry"]), set(), Skipped()
    for row in read_questions(Path(name).expanduser()):
        try:
            answer, words = _answer_of(row), checked_words(row.text)
            file = folder.find(row.image_index, row.image_filename)
            if file not in readable:
                with open_image(file, file) as image:
                    image.load()
                readable.add(file)
        except InputError as error:
            skipped.add(row, error)
            continue
        if barred.isdisjoint([*words, answer]):
            yield file, " ".join(words), answer
    if not readable:
        raise InputError(f"{skipped.first or name}; no question can be trained on")
    skipped.warn()


def _answer_of(row: Question) -> str:
    if row.problem:
        raise InputError(row.problem)
    words: Sequence[str] = split_words(row.answer or "")
    if not words:
        raise InputError("no answer")
    usual = " ".join(canonical_answer(row.answer or ""))
    if usual.isdecimal() or usual in ("yes", "no"):
        return usual
    return " ".join(words[1:] if words[1:] and words[0] in ("a", "an", "the") else words)

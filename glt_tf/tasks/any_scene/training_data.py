"""Invented worlds as training data, with GQA's questions and a user's own mixed in."""

import collections
import dataclasses
import hashlib
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tqdm

from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.batch import Examples
from glt_tf.data.detector import GLOSSARY_FILE
from glt_tf.data.mixing import mix
from glt_tf.data.question import ANSWER, DECLINE, Question, Skipped, normalize_answer
from glt_tf.data.question_reader import read_questions
from glt_tf.data.tokenizer import Vocabulary, pad_tokens
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.any_scene import files, sheet
from glt_tf.tasks.any_scene.encoding import Sheet, write_sheet
from glt_tf.tasks.any_scene.formats import read_scene
from glt_tf.tasks.any_scene.generator.parts import Items
from glt_tf.tasks.any_scene.generator.questions import Asked, ask_about
from glt_tf.tasks.any_scene.generator.worlds import World
from glt_tf.tasks.any_scene.glossary import NO_GLOSSARY
from glt_tf.tasks.any_scene.language import tokens
from glt_tf.tasks.any_scene.language.linker import link
from glt_tf.tasks.any_scene.language.words import question_words
from glt_tf.tasks.any_scene.scene import LabelledScene
from glt_tf.tasks.any_scene.settings import WorldSettings

BLOCK_SIZE, PASSES = 32_768, 2
QUESTIONS_PER_WORLD = 40
MAX_TOKENS, MAX_GQA_ROWS = 20, 24  # Longer and larger ones would slow every batch that has one.
_OWN_WORD_SHARE = 0.002  # of a file's questions, from which an unknown word gets its own vector
_MOST_REPEATS = 8  # of a small file's questions, so that a large file does not drown them
_HELD_OUT = 0.1  # of a file's scenes


class _Example(NamedTuple):
    """A sheet is mostly zeros, so only its other cells are kept."""

    words: list[tuple[str, str]]  # each token's word, and its text if it is a stranger
    rows: int
    cells: np.ndarray
    values: np.ndarray
    slots: list[int]  # of the answer's items
    unknown_words: tuple[str, ...]  # its strangers, and the verbs that match no relation


def world_data(settings: WorldSettings, vocabulary: Vocabulary, seed: int) -> TrainingData:
    """Validation and calibration are on worlds that training never sees."""
    vocabulary = vocabulary.extended(tokens.WORDS, ())
    pools = []
    if settings.data_dir:
        pools.append((_gqa_examples(Path(settings.data_dir).expanduser()), settings.gqa_share))
    if settings.questions and settings.scenes:
        scenes = files.open_scenes(settings.scenes, settings.glossary)
        pools.append(
            (_file_examples(Path(settings.questions).expanduser(), scenes), settings.own_share)
        )
    for by_scene, _ in pools:
        strangers = _frequent(by_scene, lambda x: {text for _, text in x.words})
        vocabulary = vocabulary.extended(strangers, ())
    if settings.questions:  # The user's verbs are then no reason to decline.
        vocabulary = vocabulary.extended(_frequent(pools[-1][0], lambda x: x.unknown_words), ())

    def invented(name: str, count: int) -> list[_Example]:
        made = (_example(asked.text, scene, asked.answer) for scene, asked in invent(name))
        kept = (x for x in made if x and len(x.words) <= MAX_TOKENS)
        return [example for _, example in zip(range(count), kept, strict=False)]

    held_out = [x for x in invented("validation", settings.validation_size) if len(x.slots) == 1]
    data = TrainingData(
        vocabulary,
        objects.LABELLED,
        sheet.SIZE,
        make_block=lambda block: _as_examples(
            invented(f"{seed} {block}", BLOCK_SIZE), vocabulary, block
        ),
        passes=PASSES,
        validation=_as_examples(held_out or invented("validation", 1), vocabulary),
        longest=MAX_TOKENS,
        fingerprint="invented worlds",
        by_length=True,
    )
    for by_scene, share in pools:
        data = mix(data, _file_data(by_scene, data, settings.validation_size), share)
    return dataclasses.replace(data, calibration=None)


def invent(seed: str) -> Iterator[tuple[LabelledScene, Asked]]:
    rng = random.Random(seed)
    while True:
        world = World(rng)
        scene = read_scene(world.record())
        yield from ((scene, asked) for asked in ask_about(rng, world, scene, QUESTIONS_PER_WORLD))


def _example(text: str, scene: LabelledScene, answer: Items) -> _Example | None:
    """None if the answer is not among those that the question can get."""
    try:
        written = write_sheet(link(question_words(text), scene), scene)
    except InputError:
        return None
    slots = [sheet.DECLINED] if answer is None else [_slot(written, item) for item in answer]
    if None in slots:
        return None
    words = [(x.word, x.text * (x.word in tokens.STRANGERS)) for x in written.linked.tokens]
    cells = np.flatnonzero(written.array).astype(np.int32)
    found = [slot for slot in slots if slot is not None] or [sheet.NOTHING]
    values, unknown = written.array.ravel()[cells], written.linked.unknown_words
    return _Example(words, len(written.array), cells, values, found, unknown)


def _slot(written: Sheet, answer: str) -> int | None:
    if answer in ("yes", "no") and written.allowed.intersection(sheet.TRUTHS):
        return sheet.YES if answer == "yes" else sheet.NO
    if answer.isascii() and answer.isdigit() and int(answer) <= written.objects:
        return sheet.FIRST_COUNT + int(answer)
    fitting = (
        slot for slot, label in written.labels.items() if answer in map(normalize_answer, label)
    )
    return next(fitting, sheet.NOTHING if answer == "nothing" else None)


def _as_examples(examples: Sequence[_Example], vocabulary: Vocabulary, seed: int = 0) -> Examples:
    """A list is taught by one of its items, another in each block."""
    ids, rng = vocabulary.ids, random.Random(seed)

    def read_sheets(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = np.array([examples[index].rows for index in chosen])
        sheets = np.zeros((len(chosen), rows.max() * sheet.SIZE), np.float32)
        for row, index in zip(sheets, chosen, strict=True):
            row[examples[index].cells] = examples[index].values
        return sheets.reshape(len(chosen), -1, sheet.SIZE), rows

    sentences = [[[ids.get(text) or ids[word] for word, text in x.words]] for x in examples]
    answers = np.array([rng.choice(example.slots) for example in examples])
    return Examples(pad_tokens(sentences), np.arange(len(examples)), answers, read_sheets)


ByScene = dict[object, list[_Example]]


def _gqa_examples(folder: Path) -> ByScene:
    """From the training files in GQA's folder, and CARETS's questions if they are there."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    graphs = sorted(folder.rglob("train_sceneGraphs.json*"))
    patterns = "train_balanced_questions.json*", "train_questions.json*", "carets_questions.jsonl*"
    questions = [path for pattern in patterns for path in sorted(folder.rglob(pattern))]
    if not (graphs and questions):
        raise InputError(f"{folder}: has no train_sceneGraphs.json with its training questions")
    glossary = next(map(files.read_glossary, folder.rglob(GLOSSARY_FILE)), NO_GLOSSARY)
    scenes = files.SceneFile(graphs[0], glossary)
    per_file = [_file_examples(path, scenes) for path in questions]
    sizes = [sum(map(len, found.values())) for found in per_file]
    merged: ByScene = collections.defaultdict(list)
    for found, size in zip(per_file, sizes, strict=True):
        for scene, examples in found.items():
            small = [x for x in examples if x.rows <= MAX_GQA_ROWS and len(x.words) <= MAX_TOKENS]
            merged[scene] += small * min(_MOST_REPEATS, max(sizes) // size)
    return merged


def _file_examples(path: Path, scenes: files.SceneFile) -> ByScene:
    found: ByScene = collections.defaultdict(list)
    skipped = Skipped()
    rows = sorted(read_questions(path), key=lambda q: str(q.image_index))
    for question in tqdm.tqdm(rows, "Reading questions", unit="", delay=2, leave=False):
        try:
            scene = (
                None
                if question.problem
                else scenes.objects(question.image_index, question.image_filename)
            )
            skipped.doubt(question, scene.warnings if scene else ())
            key = question.image_filename if question.image_index == "" else question.image_index
            found[scene and key].append(_stored(question, scene))
        except InputError as error:
            skipped.add(question, error)
    if not any(found.values()):
        raise InputError(f"{skipped.first}; no question in the file can be trained on")
    skipped.warn()
    return found


def _stored(question: Question, scene: LabelledScene | None) -> _Example:
    if scene is None or question.expected not in (None, ANSWER, DECLINE):
        raise InputError(question.problem or "asking back is not trained")
    if question.expected != DECLINE and question.answer is None:
        raise InputError("no answer")
    answer = None if question.expected == DECLINE else str(question.answer)
    example = _example(question.text, scene, answer and (answer,))  # type: ignore[arg-type]
    example = example or _example(question.text, scene, tuple(str(answer).split(", ")))
    if example is None:
        raise InputError(f'the scene has no label "{answer}" that the question could ask for')
    return example


def _frequent(by_scene: ByScene, words_of: Callable[[_Example], Iterable[str]]) -> list[str]:
    examples = [example for own in by_scene.values() for example in own]
    counts = collections.Counter(text for x in examples for text in words_of(x) if text)
    return [text for text, n in counts.items() if n >= max(3, _OWN_WORD_SHARE * len(examples))]


def _file_data(by_scene: ByScene, like: TrainingData, most_held_out: int) -> TrainingData:
    """Whole scenes are held out, unless there are too few of them."""
    groups = [own for own in by_scene.values() if own]
    if len(groups) < 1 / _HELD_OUT:
        groups = [[example] for own in groups for example in own]
    random.Random(0).shuffle(groups)
    cut = max(1, int(_HELD_OUT * len(groups)))
    held_out, kept = (
        [x for own in part for x in own] for part in (groups[:cut], groups[cut:] or groups)
    )
    distinct = list({id(example): example for example in held_out}.values())
    digest = hashlib.sha256(
        b"".join(x.values.tobytes() + repr((x.words, x.slots)).encode() for x in kept)
    )
    return dataclasses.replace(
        like,
        make_block=lambda block: _as_examples(kept, like.vocabulary, block),
        validation=_as_examples(distinct[: max(1, most_held_out // 2)], like.vocabulary),
        longest=max(len(example.words) for example in kept),
        fingerprint=digest.hexdigest()[:16],
    )

"""Generated questions as training data, with people's questions and a user's own mixed in."""

import collections
import contextlib
import dataclasses
import hashlib
import itertools
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tqdm

from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.fields import Arrays, FieldExamples
from glt_tf.data.question import ANSWER, DECLINE, Question, Skipped
from glt_tf.data.question_reader import read_questions
from glt_tf.data.spelling import english_words
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.any_scene import files, roles
from glt_tf.tasks.any_scene.examples import answered, as_examples, from_tagged
from glt_tf.tasks.any_scene.formats import read_scene
from glt_tf.tasks.any_scene.generator.questions import invent
from glt_tf.tasks.any_scene.scene import LabelledScene
from glt_tf.tasks.any_scene.settings import WorldSettings

BLOCK_SIZE = 16_384
WRITTEN = Path(__file__).parent / "written"
_WRITTEN_SHARE = 0.06
_MOST_WORDS, _MOST_OBJECTS = 32, 32  # Longer and larger ones would slow every batch that has one.
_MOST_READ = 20_000  # of one file in --data_dir
_FULL_WEIGHT = 8_000  # A larger file counts for no more, so that it does not drown the others.
_USERS_BLUR = 1.5  # as a user's word may mean what the reader would never guess
_HELD_OUT = 0.1  # of a file's scenes


class Pool(NamedTuple):
    """One file's examples."""

    kept: list[Arrays]
    held_out: list[Arrays]
    is_photographs: bool


def world_data(settings: WorldSettings, vocabulary: Vocabulary, seed: int) -> TrainingData:
    """Confidence is fitted on the held-out questions that were not generated."""
    written = [_pool(x, _scenes_beside(x)) for x in sorted(WRITTEN.glob("*_questions.jsonl"))]
    groups = [(written, _WRITTEN_SHARE)]
    if settings.data_dir:
        public = _public(Path(settings.data_dir).expanduser())
        groups.append(([x for x in public if x.is_photographs], settings.gqa_share))
        groups.append(([x for x in public if not x.is_photographs], settings.people_share))
    own = []
    if settings.questions and settings.scenes:
        scenes = files.open_scenes(settings.scenes, settings.glossary)
        own = [_pool(Path(settings.questions).expanduser(), scenes, is_users=True)]
        groups.append((own, settings.own_share))

    def make_block(block: int) -> FieldExamples:
        rng, rows = random.Random(f"{seed} {block}"), []
        for pools, share in groups:
            weights = [min(len(pool.kept), _FULL_WEIGHT) for pool in pools]
            chosen = rng.choices(pools, weights, k=int(share * BLOCK_SIZE)) if pools else []
            rows += [rng.choice(pool.kept) for pool in chosen]
        count = max(BLOCK_SIZE - len(rows), BLOCK_SIZE // 10)
        return as_examples([*rows, *itertools.islice(generated(f"{seed} {block}"), count)])

    pools = [pool for own_pools, _ in groups for pool in own_pools]
    size = settings.validation_size
    held_out = [x for pool in pools for x in pool.held_out[: max(1, size // 3)]]
    validation = [*itertools.islice(generated("validation"), size // 2 + 1), *held_out]
    digest = hashlib.sha256(repr([list(x["words"]) for pool in own for x in pool.kept]).encode())
    return TrainingData(
        dataclasses.replace(vocabulary.extended(roles.TOKENS, ()), answers=()),
        objects.LABELLED,
        1,
        make_block,
        passes=1,
        validation=as_examples(validation),
        longest=_MOST_WORDS,
        fingerprint=f"{[len(pool.kept) for pool in pools]} {digest.hexdigest()[:16]}",
        calibration=as_examples(held_out),
        by_length=True,
        vector_words=_vector_words,
    )


def generated(seed: str) -> Iterator[Arrays]:
    """A few are left out: their scene is refused, or a tag names a label that is not offered."""
    for record, questions in invent(seed):
        with contextlib.suppress(InputError):
            scene = read_scene(record)
            for question in questions:
                with contextlib.suppress(LookupError):
                    yield from_tagged(question, scene)


def _vector_words() -> list[str]:
    """Those of the generator and of the written worlds, and then the commonest in English."""
    samples = [*itertools.islice(generated("words"), BLOCK_SIZE)]
    samples += [
        x for y in WRITTEN.glob("*_questions.jsonl") for x in _pool(y, _scenes_beside(y)).kept
    ]
    texts = (text for x in samples for name in ("words", "keys", "relations") for text in x[name])
    counts = collections.Counter(word for text in texts for word in text.split())
    frequencies = english_words()
    common = sorted((x for x in frequencies if x.isalpha()), key=lambda x: -frequencies[x])
    own = [x for x, n in counts.items() if x.isalpha() and (x in frequencies or n > 30)]
    return list(dict.fromkeys([*own, *common]))[:32_000]


def _public(folder: Path) -> list[Pool]:
    """Every training file in or under the folder that has its scenes beside it."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    patterns = "train_balanced_questions.json*", "train_questions.json*", "carets_questions.jsonl*"
    walked = (path for pattern in patterns for path in sorted(folder.glob(f"**/{pattern}")))
    paths = [path for path in walked if _scenes_of(path)]
    if not paths:
        raise InputError(
            f"{folder}: has no train_questions.jsonl beside a train_scenes.json or a "
            "train_sceneGraphs.json"
        )
    opened = {x: files.open_scenes(str(x), None) for x in map(_scenes_of, paths)}
    return [_pool(path, opened[_scenes_of(path)]) for path in paths]


def _scenes_of(questions: Path) -> Path | None:
    """GQA's own folders may hold the two apart."""
    beside = sorted(questions.parent.glob("train_scene*.json*"))
    near = questions.parent.parent.glob("*/train_sceneGraphs.json*")
    return next(iter(beside or (sorted(near) if "balanced" in questions.name else ())), None)


def _scenes_beside(questions: Path) -> files.SceneFile:
    return files.SceneFile(questions.with_name(questions.stem.replace("questions", "scenes.json")))


def _pool(path: Path, scenes: files.SceneFile, is_users: bool = False) -> Pool:
    by_scene: dict[object, list[Arrays]] = collections.defaultdict(list)
    skipped, is_photographs = Skipped(), False
    rows, blur = list(read_questions(path)), np.array(_USERS_BLUR if is_users else 0)
    if len(rows) > _MOST_READ and not is_users:
        rows = random.Random(0).sample(rows, _MOST_READ)
    rows.sort(key=lambda question: str(question.image_index))
    bar = tqdm.tqdm(rows, "Reading questions", unit="", delay=2, leave=False, disable=None)
    for question in bar:
        try:
            if question.problem:
                raise InputError(question.problem)
            scene = scenes.objects(question.image_index, question.image_filename)
            skipped.doubt(question, scene.warnings)
            is_photographs = scene.is_photo
            if is_users or scene.count <= _MOST_OBJECTS:
                key = (
                    question.image_filename if question.image_index == "" else question.image_index
                )
                by_scene[key].append({**_example(question, scene), "blur": blur})
        except InputError as error:
            skipped.add(question, error)
    if not any(by_scene.values()):
        raise InputError(f"{skipped.first}; no question in the file can be trained on")
    if is_users:
        skipped.warn()
    return Pool(*_split([own for own in by_scene.values() if own]), is_photographs)


def _example(question: Question, scene: LabelledScene) -> Arrays:
    if question.expected not in (None, ANSWER, DECLINE):
        raise InputError("asking back is not trained")
    if question.expected != DECLINE and question.answer is None:
        raise InputError("no answer")
    answer = None if question.expected == DECLINE else question.answer
    if (example := answered(question.text, scene, answer)) is None:
        raise InputError(f'the scene has no label "{answer}" that the question could ask for')
    return example


def _split(groups: Sequence[list[Arrays]]) -> tuple[list[Arrays], list[Arrays]]:
    """Whole scenes are held out, unless there are too few of them."""
    if len(groups) < 1 / _HELD_OUT:
        groups = [[example] for own in groups for example in own]
    groups = random.Random(0).sample(groups, len(groups))
    cut = max(1, round(_HELD_OUT * len(groups)))
    kept, held_out = groups[cut:] or groups, groups[:cut]
    return [x for own in kept for x in own], [x for own in held_out for x in own]

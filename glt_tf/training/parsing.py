"""Teaches a parser a trained chart's own trees, and tries it on held-out questions."""

import collections
import dataclasses

import keras
import numpy as np
import tensorflow as tf

from glt_tf.chart.parser import Parser, surprise
from glt_tf.data.batch import Examples
from glt_tf.models import shortcut
from glt_tf.models.backends import make_backend
from glt_tf.models.glt import GLT
from glt_tf.models.tree_backend import along_trees

_MOST_USED, _FEWEST_WORDINGS = 1 << 16, 6000
_WORTHWHILE = 0.7  # The share of questions that must be sure. The others are answered twice.
_SPLICES = 1, 1, 2, 2, 2, 2  # of each sentence, by the words that the two halves share
_AT_ONCE, _BATCH_SIZE, _PASSES = 256, 128, 10
_LEARNING_RATE, _DECAY = 1e-2, 0.02


def find_shortcut(model: GLT, examples: Examples) -> shortcut.Shortcut | None:
    """From the examples' questions and scenes. It does not use their answers.

    There is none if they are too few to try it on, or if too many would still need the whole chart.
    """
    rng = np.random.default_rng(0)
    examples = examples.subset(rng.permutation(len(examples))[:_MOST_USED])
    _, wordings = np.unique(examples.tokens, axis=0, return_inverse=True)
    if wordings.max() < _FEWEST_WORDINGS:
        return None
    is_held_out = rng.permutation(wordings.max() + 1)[wordings.ravel()] % 2 == 0
    sentences = examples.tokens[~is_held_out].reshape(-1, examples.tokens.shape[2])
    sentences = np.unique(sentences[sentences[:, 0] != 0], axis=0).astype(np.int32)
    if np.mean(best_trees(model, rng.permutation(sentences)[:1000])[1] > 0.5) < _WORTHWHILE:
        return None
    held_out, backend = examples.subset(np.flatnonzero(is_held_out)), make_backend(model)
    parts = _alike(held_out.lengths, _AT_ONCE)
    whole = np.concatenate([backend.logits(held_out.batch(rows)[0]) for rows in parts])
    if np.mean(shortcut.sureness(whole, 0) > shortcut.LEAST_SURENESS) < _WORTHWHILE:
        return None

    sentences = np.concatenate([sentences, *(spliced(sentences, n, rng) for n in _SPLICES)])
    parser = _fit(sentences, best_trees(model, sentences)[0], model.vocabulary_size, rng)
    found = shortcut.Shortcut(parser, float(shortcut.checksum(model.text_weights)))
    run = along_trees(model, backend, found)
    results = (run(held_out.batch(rows)[0]) for rows in parts)
    logits, sureness = map(np.concatenate, zip(*results, strict=True))
    misses = np.sort(sureness[logits.argmax(axis=1) != whole.argmax(axis=1)])[::-1]
    found = dataclasses.replace(found, tried=len(held_out), misses=misses)
    return found if np.mean(sureness > found.threshold(shortcut.PRUNE)) > _WORTHWHILE else None


def spliced(sentences: np.ndarray, shared: int, rng: np.random.Generator) -> np.ndarray:
    """Each sentence up to some word, and then what follows the last `shared` words in another.

    A parser that has seen only the training questions is sure and wrong on new combinations.
    """
    every = [tuple(filter(None, row)) for row in sentences.tolist()]
    endings = collections.defaultdict(list)
    for words in every:
        for cut in range(1, len(words) + 1):
            endings[words[:cut][-shared:]].append(words[cut:])
    result = np.zeros_like(sentences)
    for row, words in zip(result, every, strict=True):
        start = words[: rng.integers(len(words)) + 1]
        choices = endings[start[-shared:]]
        new = (start + choices[rng.integers(len(choices))])[: len(row)]
        row[: len(new)] = new
    return result


def best_trees(model: GLT, sentences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chart's likeliest splits from the root down, as in `Parser.parse`, and their chance."""

    def splits(tokens: tf.Tensor) -> tf.Tensor:
        objects = tf.zeros([tf.shape(tokens)[0], 1, model.object_size])  # Splits ignore them.
        return model.explain(tokens[:, None], objects, tf.zeros_like(tokens[:, 0]))[1].splits[:, 0]

    traced = tf.function(splits, [tf.TensorSpec([None, None], tf.int32)], autograph=False)
    lengths, chances = np.count_nonzero(sentences, axis=1), np.ones(len(sentences))
    bounds = np.zeros((len(sentences), sentences.shape[1] - 1, 2), np.int32)
    for rows in _alike(lengths, _AT_ONCE):
        tables = traced(sentences[rows, : lengths[rows].max()]).numpy()
        for row, weights, best in zip(rows, tables, tables.argmax(axis=3), strict=True):
            spans = [(0, lengths[row] - 1)]
            for first, last in spans:
                if first < last:
                    cut = best[last - first, first]
                    bounds[row, first + cut] = first, last
                    chances[row] *= weights[last - first, first, cut]
                    spans += (first, first + cut), (first + cut + 1, last)
    return bounds, chances


def _fit(
    sentences: np.ndarray, bounds: np.ndarray, vocabulary_size: int, rng: np.random.Generator
) -> Parser:
    parser = Parser(*map(tf.Variable, Parser.untrained(vocabulary_size, rng)))
    lengths = np.count_nonzero(sentences, axis=1)
    orders = (lengths + 4 * rng.random(len(lengths)) for _ in range(_PASSES))
    batches = [rows for order in orders for rows in _alike(order, _BATCH_SIZE)]
    rate = keras.optimizers.schedules.CosineDecay(_LEARNING_RATE, len(batches))
    optimizer = keras.optimizers.AdamW(rate, _DECAY, global_clipnorm=1.0)

    def step(tokens: tf.Tensor, trees: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(surprise(parser.scores(tokens), trees, tokens))
        optimizer.apply(list(map(tf.convert_to_tensor, tape.gradient(loss, parser))), list(parser))

    specs = [tf.TensorSpec([None] * rank, tf.int32) for rank in (2, 3)]
    traced = tf.function(step, specs, autograph=False)
    for index in rng.permutation(len(batches)):
        rows = batches[index]
        longest = lengths[rows].max()
        traced(sentences[rows, :longest], bounds[rows, : longest - 1])
    return Parser(*(variable.numpy() for variable in parser))


def _alike(lengths: np.ndarray, size: int) -> list[np.ndarray]:
    """Batches of rows that are about as long."""
    return np.array_split(np.argsort(lengths, kind="stable"), len(lengths) // size + 1)

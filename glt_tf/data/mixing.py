"""Oversamples a few questions into a larger supply."""

import dataclasses

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data.batch import Examples, pad_to
from glt_tf.data.training_data import TrainingData


def mix(main: TrainingData, extra: TrainingData, share: float) -> TrainingData:
    """`share` of each block comes from `extra`, whose vocabulary must extend `main`'s.

    Validation has the held-out questions of both, and confidence is fitted on those of `extra`.
    """
    if extra.object_size != main.object_size:
        raise InputError("the mixed-in questions are about another kind of objects")

    def make_block(block: int) -> Examples:
        usual, few = main.make_block(block), extra.make_block(block)
        count = max(1, round(len(usual) * share / (1 - share)))
        order = np.random.default_rng(block).permutation(len(few))
        return join(usual, few.subset(np.resize(order, count)))

    return dataclasses.replace(
        main,
        vocabulary=extra.vocabulary,
        make_block=make_block,
        validation=join(main.validation, extra.validation),
        calibration=extra.validation,
        ranges=main.ranges | extra.ranges,
        longest=max(main.longest, extra.longest),
        fingerprint=f"{main.fingerprint} + {share} of {extra.fingerprint}",
    )


def join(first: Examples, second: Examples) -> Examples:
    """Both pools, each still reading its own scenes."""
    pools, cut = (first, second), len(first)
    shape = np.maximum(first.tokens.shape[1:], second.tokens.shape[1:])

    def read_scenes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts = [
            (chosen, *pool.read_scenes(pool.scenes[rows[chosen] - start]))
            for pool, start, chosen in ((first, 0, rows < cut), (second, cut, rows >= cut))
            if chosen.any()
        ]
        slots, size = np.max([found.shape[1:] for _, found, _ in parts], axis=0)
        objects, counts = np.zeros((len(rows), slots, size), np.float32), np.zeros(len(rows), int)
        for chosen, found, own_counts in parts:
            objects[chosen, : found.shape[1]], counts[chosen] = found, own_counts
        return objects, counts

    return Examples(
        np.concatenate([pad_to(pool.tokens, len(pool), *shape) for pool in pools]),
        np.arange(cut + len(second)),
        np.concatenate([pool.answers for pool in pools]),
        read_scenes,
    )

"""Packs the spans of several questions into one table, without padding.

Spans are ordered by level. A span's level is its width plus the number of words in the question's
earlier sentences, so everything it depends on (its children, and the previous sentence's root) is
on a lower level, and each level is one contiguous block for a matrix product.

For the questions "a b c" and "d ; e f":

    level    1          2       3
    spans    a b c d    ab bc e f    abc ef
"""

from typing import NamedTuple

import numpy as np

from glt_tf.chart.kernel.functions import entry_point, scramble
from glt_tf.chart.kernel.inputs import Variant

NONE = -1


class Layout(NamedTuple):
    levels: np.ndarray  # [levels + 1], where each level's spans start
    question: np.ndarray  # [spans]
    width: np.ndarray  # [spans]
    token: np.ndarray  # [spans], of the first word
    previous: np.ndarray  # [spans], for single words: the previous sentence's root, or NONE
    key: np.ndarray  # [spans], seeds the span's noise
    first_split: np.ndarray  # [spans], where the span's width - 1 splits start
    wanted_split: np.ndarray  # [spans], the one that the right-branching loss asks for
    left: np.ndarray  # [splits], the left child
    right: np.ndarray  # [splits]
    root: np.ndarray  # [questions], the last sentence's widest span
    num_objects: np.ndarray  # [questions]
    variant: Variant


def lay_out(
    tokens: np.ndarray,
    num_objects: np.ndarray,
    seeds: np.ndarray,
    variant: Variant = Variant(),
    modifiers: tuple[int, ...] = (),
) -> Layout:
    """Lays out `tokens` [questions, sentences, words], where 0 pads.

    A question's noise depends only on its entry in `seeds`, not on its place in the batch.
    """
    lengths = np.count_nonzero(tokens, axis=2)
    words = lengths.sum(axis=1)
    spans = int((lengths * (lengths + 1)).sum()) // 2
    splits = int((lengths**3 - lengths).sum()) // 6

    def table(size: int) -> np.ndarray:
        return np.full(size, NONE, np.int32)

    layout = Layout(
        levels=table(words.max() + 1),
        question=table(spans),
        width=table(spans),
        token=table(spans),
        previous=table(spans),
        key=np.empty(spans, np.uint64),
        first_split=table(spans),
        wanted_split=table(spans),
        left=table(splits),
        right=table(splits),
        root=table(len(tokens)),
        num_objects=np.array(num_objects, np.int32),
        variant=variant,
    )
    row_starts = np.empty((len(tokens), tokens.shape[2] + 1), np.int32)
    progress = np.zeros((len(tokens), 2), np.int32)
    tokens, joins = np.array(tokens, np.int32), np.ascontiguousarray(np.isin(tokens, modifiers))
    _fill(layout, tokens, joins, lengths, np.array(seeds), row_starts, progress)
    return layout


@entry_point
def _fill(
    layout: Layout,
    tokens: np.ndarray,
    joins: np.ndarray,  # like `tokens`: whether each is a modifier
    lengths: np.ndarray,
    seeds: np.ndarray,
    row_starts: np.ndarray,  # [questions, width]: the current sentence's first span of each width
    progress: np.ndarray,  # [questions, 2]: the current sentence, and its last finished width
) -> None:
    span = split = 0
    for level in range(len(layout.levels) - 1):
        layout.levels[level] = span
        for question in range(len(tokens)):
            sentence, done = progress[question, 0], progress[question, 1]
            while sentence < lengths.shape[1] and done == lengths[question, sentence]:
                sentence, done = sentence + 1, 0
            if sentence == lengths.shape[1]:
                continue
            width, length = done + 1, lengths[question, sentence]
            progress[question, 0], progress[question, 1] = sentence, width
            row_starts[question, width] = span
            for start in range(length - width + 1):
                layout.question[span] = question
                layout.width[span] = width
                layout.key[span] = scramble(seeds[question], level * 4096 + start)
                layout.first_split[span] = split
                run = 0
                while run < width - 1 and joins[question, sentence, start + run]:
                    run += 1
                layout.wanted_split[span] = split + (run if run < width - 1 else 0)
                layout.token[span] = tokens[question, sentence, start]
                if width == 1:
                    layout.previous[span] = layout.root[question]
                for cut in range(1, width):
                    layout.left[split] = row_starts[question, cut] + start
                    layout.right[split] = row_starts[question, width - cut] + start + cut
                    split += 1
                span += 1
            if width == length:
                layout.root[question] = span - 1
    layout.levels[-1] = span

"""Packs several questions into two tables, without padding: their phrases and their spans.

A phrase is a run of words, and has a vector. Equal runs are one phrase, in whichever questions they
stand. Phrases are ordered by width, and then by the sides on which they are children, so that each
matrix product covers one contiguous block.

A span is a phrase at a place in a question, and has a denotation. Spans are ordered by level: the
width plus the number of words in the question's earlier sentences. So everything that a span
depends on (its children, and the previous sentence's root) is on a lower level.

For the questions "a b c" and "d ; a b":

    width    1          2        3          level    1          2            3
    phrases  a b c d    ab bc    abc        spans    a b c d    ab bc a b    abc ab

Questions can be taken in groups, so that the rows in use stay in the cache. Each table then has all
of one group's widths or levels before the next group's. A phrase is in the first group that has it.

Given a tree for each sentence, only its spans are laid out, each with its one split.
"""

from typing import NamedTuple

import numpy as np

from glt_tf.chart.kernel.functions import entry_point, scramble
from glt_tf.chart.kernel.inputs import Variant

NONE = -1
# The sides on which a phrase is a child, in the table's order.
LEFT_ONLY, BOTH, RIGHT_ONLY, NEITHER = range(4)
SIDES = 4


class Phrases(NamedTuple):
    blocks: np.ndarray  # [groups * widths * SIDES + 1], where each kind of phrase starts
    width: np.ndarray  # [phrases]
    token: np.ndarray  # [phrases], of the first word
    last_token: np.ndarray  # [phrases]
    ends_in_modifier: np.ndarray  # [phrases]
    uses: np.ndarray  # [phrases], how many spans it is
    key: np.ndarray  # [phrases], seeds its noise
    first_split: np.ndarray  # [phrases], where its splits start
    splits: np.ndarray  # [phrases], how many it has
    wanted_split: np.ndarray  # [phrases], the one that the right-branching loss asks for
    left: np.ndarray  # [splits], the left child
    right: np.ndarray  # [splits]


class Spans(NamedTuple):
    levels: np.ndarray  # [groups * levels + 1], where each level's spans start
    question: np.ndarray  # [spans]
    phrase: np.ndarray  # [spans]
    previous: np.ndarray  # [spans], for single words: the previous sentence's root, or NONE
    first_split: np.ndarray  # [spans + 1]
    left: np.ndarray  # [splits]
    right: np.ndarray  # [splits]


class Layout(NamedTuple):
    phrases: Phrases
    spans: Spans
    root: np.ndarray  # [questions], the last sentence's widest span
    num_objects: np.ndarray  # [questions]
    variant: Variant


def lay_out(
    tokens: np.ndarray,
    num_objects: np.ndarray,
    seeds: np.ndarray | None = None,
    variant: Variant = Variant(),
    modifiers: tuple[int, ...] = (),
    group_size: int | None = None,
    bounds: np.ndarray | None = None,
) -> Layout:
    """Lays out `tokens` [questions, sentences, words], where 0 pads.

    With `seeds` [questions], every span is a phrase of its own, so that it can have its own noise.
    That depends only on the question's seed, not on its place in the batch.
    `bounds` [questions, sentences, words - 1, 2] are the trees, as `Parser.parse` gives them.
    """
    share, group_size = seeds is None, group_size or len(tokens)
    seeds = np.zeros(len(tokens), np.uint64) if seeds is None else np.array(seeds, np.uint64)
    tokens, lengths = np.array(tokens, np.int32), np.count_nonzero(tokens, axis=2)
    bounds = np.array(np.zeros((0, 0, 0, 2)) if bounds is None else bounds, np.int32)
    spans, root, places = _find_spans(tokens, lengths, group_size, bounds)
    phrases = _find_phrases(
        spans, places, tokens, lengths, seeds, np.array(modifiers, int), share, group_size
    )
    return Layout(phrases, spans, root, np.array(num_objects, np.int32), variant)


@entry_point
def _find_spans(
    tokens: np.ndarray, lengths: np.ndarray, group_size: int, bounds: np.ndarray
) -> tuple[Spans, np.ndarray, np.ndarray]:
    """The spans, each question's root, and each span's sentence, start and width [spans, 3]."""
    count = (lengths * (lengths + 1)).sum() // 2
    splits = (lengths * lengths * lengths - lengths).sum() // 6
    if len(bounds):
        splits = np.maximum(lengths - 1, 0).sum()
        count = lengths.sum() + splits
    depth, groups = lengths.sum(axis=1).max(), (len(tokens) - 1) // group_size + 1
    spans = Spans(
        np.empty(groups * depth + 1, np.int32),
        np.empty(count, np.int32),
        np.empty(count, np.int32),
        np.full(count, NONE, np.int32),
        np.full(count + 1, splits, np.int32),
        np.empty(splits, np.int32),
        np.empty(splits, np.int32),
    )
    root, places = np.full(len(tokens), NONE, np.int32), np.empty((count, 3), np.int32)
    # A sentence's spans, by start and width.
    found = np.empty((len(tokens), tokens.shape[2], tokens.shape[2] + 1), np.int32)
    progress = np.zeros((len(tokens), 2), np.int32)  # the sentence, and its last finished width
    span = split = 0
    for level in range(len(spans.levels) - 1):
        spans.levels[level] = span
        first = level // depth * group_size
        for question in range(first, min(first + group_size, len(tokens))):
            sentence, done = progress[question, 0], progress[question, 1]
            while sentence < lengths.shape[1] and done == lengths[question, sentence]:
                sentence, done = sentence + 1, 0
            if sentence == lengths.shape[1]:
                continue
            width, length = done + 1, lengths[question, sentence]
            progress[question, 0], progress[question, 1] = sentence, width
            in_tree = len(bounds) > 0 and width > 1
            for place in range(length - 1 if in_tree else length - width + 1):
                start, first_cut, last_cut = place, 1, width - 1
                if in_tree:
                    start = bounds[question, sentence, place, 0]
                    if bounds[question, sentence, place, 1] != start + width - 1:
                        continue
                    first_cut = last_cut = place - start + 1
                found[question, start, width] = span
                spans.question[span], spans.first_split[span] = question, split
                places[span, 0], places[span, 1], places[span, 2] = sentence, start, width
                if width == 1:
                    spans.previous[span] = root[question]
                for cut in range(first_cut, last_cut + 1):
                    spans.left[split] = found[question, start, cut]
                    spans.right[split] = found[question, start + cut, width - cut]
                    split += 1
                span += 1
            if width == length:
                root[question] = span - 1
    spans.levels[-1] = span
    return spans, root, places


@entry_point
def _find_phrases(
    spans: Spans,
    places: np.ndarray,
    tokens: np.ndarray,
    lengths: np.ndarray,
    seeds: np.ndarray,
    modifiers: np.ndarray,
    share: bool,
    group_size: int,
) -> Phrases:
    """Also fills `spans.phrase`."""
    first = _first_equal(spans, places, tokens) if share else np.arange(len(places), dtype=np.int32)
    as_left, as_right = np.zeros(len(first), np.bool_), np.zeros(len(first), np.bool_)
    for split in range(len(spans.left)):
        as_left[first[spans.left[split]]] = as_right[first[spans.right[split]]] = True

    widths, groups = lengths.max(), (len(tokens) - 1) // group_size + 1
    block, blocks = np.empty_like(first), np.zeros(groups * widths * SIDES + 1, np.int32)
    splits = 0
    for span in range(len(first)):
        if first[span] == span:
            kind = BOTH if as_right[span] else LEFT_ONLY
            kind = kind if as_left[span] else RIGHT_ONLY if as_right[span] else NEITHER
            group = spans.question[span] // group_size
            block[span] = (group * widths + places[span, 2] - 1) * SIDES + kind
            blocks[block[span] + 1] += 1
            splits += spans.first_split[span + 1] - spans.first_split[span]
    for index in range(1, len(blocks)):
        blocks[index] += blocks[index - 1]
    count, free = blocks[-1], blocks.copy()
    phrases = Phrases(
        blocks,
        np.empty(count, np.int32),
        np.empty(count, np.int32),
        np.empty(count, np.int32),
        np.empty(count, np.bool_),
        np.zeros(count, np.int32),
        np.empty(count, np.uint64),
        np.empty(count, np.int32),
        np.empty(count, np.int32),
        np.empty(count, np.int32),
        np.empty(splits, np.int32),
        np.empty(splits, np.int32),
    )

    split = 0
    for span in range(len(first)):
        phrase = spans.phrase[span] = spans.phrase[first[span]]
        if first[span] == span:
            phrase = spans.phrase[span] = free[block[span]]
            free[block[span]] += 1
            question, sentence = spans.question[span], places[span, 0]
            start, width = places[span, 1], places[span, 2]
            phrases.width[phrase], phrases.token[phrase] = width, tokens[question, sentence, start]
            phrases.last_token[phrase] = tokens[question, sentence, start + width - 1]
            phrases.ends_in_modifier[phrase] = phrases.last_token[phrase] in modifiers
            level = width - 1
            for earlier in range(sentence):
                level += lengths[question, earlier]
            phrases.key[phrase] = scramble(seeds[question], level * 4096 + start)
            run = 0
            while run < width - 1 and tokens[question, sentence, start + run] in modifiers:
                run += 1
            phrases.first_split[phrase] = split
            phrases.wanted_split[phrase] = split + (run if run < width - 1 else 0)
            phrases.splits[phrase] = spans.first_split[span + 1] - spans.first_split[span]
            for own in range(spans.first_split[span], spans.first_split[span + 1]):
                phrases.left[split] = spans.phrase[spans.left[own]]
                phrases.right[split] = spans.phrase[spans.right[own]]
                split += 1
        phrases.uses[phrase] += 1
    return phrases


@entry_point
def _first_equal(spans: Spans, places: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """For each span, the first whose last split has equal children. Those form linked lists."""
    first, ending = np.empty(len(places), np.int32), np.empty(len(places), np.int32)
    longer = np.full(len(places), NONE, np.int32)  # a span that goes on from this one
    sibling = np.empty(len(places), np.int32)  # another that goes on from the same
    of_word = np.full(tokens.max() + 1, NONE, np.int32)
    for span in range(len(places)):
        if places[span, 2] == 1:
            word = tokens[spans.question[span], places[span, 0], places[span, 1]]
            if of_word[word] == NONE:
                of_word[word] = span
            first[span] = of_word[word]
            continue
        split = spans.first_split[span + 1] - 1
        shorter, rest = first[spans.left[split]], first[spans.right[split]]
        found = longer[shorter]
        while found != NONE and ending[found] != rest:
            found = sibling[found]
        if found == NONE:
            ending[span], sibling[span] = rest, longer[shorter]
            found = longer[shorter] = span
        first[span] = found
    return first

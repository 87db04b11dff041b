"""Finds from text alone which words lean on the next one, as adjectives do, and which cannot."""

import collections

import numpy as np

# Of a word's uses. On CLEVR, adjectives are over 0.8, and nouns and relations under 0.1.
OPTIONAL_SHARE = 0.5
# Likewise. Nouns are over 0.16, and adjectives under 0.09 even with "Is the cube red?".
LAST_SHARE = 0.12


def find_modifiers(tokens: np.ndarray) -> tuple[int, ...]:
    """The tokens that can mostly be left out, leaving only runs of three that occur elsewhere.

    `tokens` is [questions, sentences, words], and 0 pads.
    """
    rows = tokens.reshape(-1, tokens.shape[-1])
    sentences = [(0, 0, *row[row != 0].tolist(), 0, 0) for row in rows if row.any()]
    seen = {words[at : at + 3] for words in sentences for at in range(len(words) - 2)}
    uses: dict[int, list[bool]] = collections.defaultdict(list)
    for words in sentences:
        for at in range(2, len(words) - 2):
            rest = words[at - 2 : at] + words[at + 1 : at + 3]
            uses[words[at]].append(rest[:3] in seen and rest[1:] in seen)
    return tuple(sorted(token for token, each in uses.items() if np.mean(each) > OPTIONAL_SHARE))


def find_last_words(tokens: np.ndarray) -> set[int]:
    """The tokens that often end a sentence. `tokens` is as in `find_modifiers`."""
    rows = tokens.reshape(-1, tokens.shape[-1])
    last = rows[np.arange(len(rows)), np.count_nonzero(rows, axis=1) - 1]
    uses = np.bincount(rows.ravel())
    is_often_last = np.bincount(last, minlength=len(uses)) > LAST_SHARE * uses
    return set(np.flatnonzero(is_often_last).tolist()) - {0}

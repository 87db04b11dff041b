"""Finds the spans that can affect the answer. The vectors decide that, without any object."""

import numpy as np

from glt_tf.chart.kernel.functions import NEGLIGIBLE, entry_point
from glt_tf.chart.kernel.inputs import NUM_GATES, VISUAL_GATE
from glt_tf.chart.kernel.layout import NONE, Layout
from glt_tf.chart.kernel.tables import Needs, Text


@entry_point
def find_needs(layout: Layout, text: Text) -> Needs:
    """Passes each root's probability down, through the splits where it is not negligible."""
    spans, phrases = layout.spans, layout.phrases
    needs = Needs(
        np.zeros(len(spans.phrase), np.float32),
        np.zeros(len(phrases.width), np.float32),
        np.full(len(spans.phrase), NONE, np.int32),
        np.zeros(len(spans.levels), np.int32),
        np.full(len(phrases.width), NONE, np.int32),
    )
    chance = needs.chance
    for root in layout.root:
        chance[root] = 1
    for span in range(len(chance) - 1, -1, -1):
        if spans.previous[span] != NONE:
            chance[spans.previous[span]] = 1
        if chance[span] == 0:
            continue
        phrase, first = spans.phrase[span], spans.first_split[span]
        needs.phrase_chance[phrase] += chance[span]
        for cut in range(phrases.splits[phrase]):
            share = chance[span] * text.alpha[phrases.first_split[phrase] + cut]
            if not share < NEGLIGIBLE:  # A NaN must reach the loss.
                chance[spans.left[first + cut]] += share
                chance[spans.right[first + cut]] += share
    if not layout.variant.grounded:
        return needs

    visuals = contexts = 0
    for level in range(len(spans.levels) - 1):
        for span in range(spans.levels[level], spans.levels[level + 1]):
            phrase = spans.phrase[span]
            share = chance[span] * text.gates[phrase * NUM_GATES + VISUAL_GATE]
            if phrases.width[phrase] == 1 or chance[span] == 0 or share < NEGLIGIBLE:
                continue
            needs.visual_row[span] = visuals
            visuals += 1
            if needs.context_row[phrase] == NONE:
                needs.context_row[phrase] = contexts
                contexts += 1
        needs.visual_levels[level + 1] = visuals
    return needs

"""The gradients of the losses on trees, which `Regularizers` describes."""

import numpy as np

from glt_tf.chart.kernel.functions import ONE, ZERO, entry_point
from glt_tf.chart.kernel.inputs import ATTEND_LEFT, ATTEND_RIGHT, FIRST_MODULE, NUM_GATES
from glt_tf.chart.kernel.tables import OWN, Forward, Gradients
from glt_tf.chart.regularizers import INTERSECTION_ODDS, Regularizers

_SHUT = -5e3  # A module that is left out has a lower bias than this.


@entry_point
def add_set_costs(forward: Forward, gradients: Gradients, weight: float) -> None:
    """`crisp_sets`, which must come before the denotations' backward pass."""
    layout, needs, sets, d_sets = forward.layout, forward.needs, forward.sets, gradients.sets
    for span in range(len(needs.chance)):
        if needs.chance[span] == 0 or layout.phrases.width[layout.spans.phrase[span]] == 1:
            continue
        for index in range(layout.num_objects[layout.spans.question[span]]):
            slope = ONE - 2 * sets.denotations[span, OWN, index]
            d_sets.denotations[span, OWN, index] += weight * needs.chance[span] * slope


@entry_point
def add_costs(forward: Forward, gradients: Gradients, regularizers: Regularizers) -> None:
    """The losses' weights must already be scaled as the roots' gradients are."""
    layout, weights, text, needs, _ = forward
    d_weights, d_text, _ = gradients
    phrases, chances = layout.phrases, weights.boundaries
    shares = np.array([1, INTERSECTION_ODDS, 1, 1]) * (weights.gate_bias[FIRST_MODULE:] > _SHUT)
    shares /= shares.sum()
    for phrase in range(len(phrases.width)):
        first = phrases.first_split[phrase]
        splits = range(first, first + phrases.width[phrase] - 1)
        uses, in_trees = phrases.uses[phrase], needs.phrase_chance[phrase]
        if phrases.width[phrase] == 1:
            continue

        if regularizers.module_prior > 0 and layout.variant.grounded:
            base = phrase * NUM_GATES + FIRST_MODULE
            for module in range(len(shares)):
                gap = text.gates[base + module] - shares[module]
                d_text.gates[base + module] += regularizers.module_prior * in_trees * gap

        if regularizers.right_branching > 0:
            for split in splits:
                gap = text.alpha[split] - (split == phrases.wanted_split[phrase])
                d_text.score[split] += regularizers.right_branching * uses * gap

        if regularizers.earlier_splits > 0:
            for split in range(first + 1, first + phrases.width[phrase] - 1):
                if not phrases.ends_in_modifier[phrases.left[split - 1]]:
                    moved = regularizers.earlier_splits * in_trees * text.alpha[split]
                    d_text.score[split] += moved
                    d_text.score[split - 1] -= moved

        if regularizers.attention_prior > 0:
            for split in splits:
                pull = regularizers.attention_prior * in_trees * text.alpha[split]
                pull *= ONE - text.beta[split]
                d_text.gates[phrases.left[split] * NUM_GATES + ATTEND_LEFT] -= pull
                d_text.gates[phrases.right[split] * NUM_GATES + ATTEND_RIGHT] += pull

        if regularizers.split_prior > 0:
            unsplit = ONE
            for split in splits:
                unsplit *= ONE - chances[phrases.last_token[phrases.left[split]]]
            reached, later_gaps = ONE / (ONE - unsplit), ZERO
            for split in splits:
                word = phrases.last_token[phrases.left[split]]
                gap = text.alpha[split] - reached * chances[word]
                reached *= ONE - chances[word]
                later_gaps -= gap  # The gaps sum to zero.
                d_text.score[split] += regularizers.split_prior * uses * gap
                d_chance = later_gaps / (ONE - chances[word]) - gap / chances[word]
                d_weights.boundaries[word] += regularizers.split_prior * in_trees * d_chance

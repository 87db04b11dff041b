"""The noise and losses of training. Importing this does not import TensorFlow."""

from typing import NamedTuple

INTERSECTION_ODDS = 11 / 3  # against each other module, in the module prior
_ON_TREES = "split_prior", "module_prior", "earlier_splits", "attention_prior", "crisp_sets"
LOSSES = "right_branching", *_ON_TREES


class Regularizers(NamedTuple):
    """What the chart does differently in training. The default is nothing.

    Attributes:
        dropout: The rate on every span's vector.
        split_noise: The scale of Gumbel noise on the split scores.
        right_branching: The weight of a loss, summed over all spans, of -log alpha for the split
            after the span's first word. It makes phrases attach low unless answers need otherwise.
        modifiers: Tokens that join the next word. A span that begins with some is asked instead to
            split after the first other word, unless that is its last.
        split_prior: The weight of two cross-entropies. One pulls every span's splits towards the
            model's `SplitPrior`. The other fits that prior to the splits of the tree's spans.
        module_prior: The weight of a cross-entropy that pulls the module weights of the tree's
            spans towards fixed shares. INTERSECTION has the largest, and no module dies out.
        earlier_splits: The weight of a cross-entropy that pulls each split of the tree's spans
            one word to the left, unless it would then follow one of the `modifiers`.
        attention_prior: The weight of -log beta for the left child, at each split of the tree. A
            phrase's vector then keeps of its right child only what the answers need.
        crisp_sets: The weight of d (1 - d), summed over the denotation d of each of the tree's
            phrases. An object is then in the set or out, and a grade between carries no message.
    """

    dropout: float = 0.0
    split_noise: float = 0.0
    right_branching: float = 0.0
    modifiers: tuple[int, ...] = ()
    split_prior: float = 0.0
    module_prior: float = 0.0
    earlier_splits: float = 0.0
    attention_prior: float = 0.0
    crisp_sets: float = 0.0

    @property
    def weighs_trees(self) -> bool:
        """Whether any loss counts a span by its chance of being in the tree."""
        return any(getattr(self, name) for name in _ON_TREES)

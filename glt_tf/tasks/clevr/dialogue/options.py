"""Words the question that tells several objects apart."""

import itertools
from collections.abc import Collection, Sequence

from glt_tf.answering.dialogue import ORDINALS
from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.dialogue.probes import ProbedScene

# The words that show a user to be asking for an attribute, and so not to know it.
_ASKS_FOR = {
    "color": {"color"},
    "shape": {"shape"},
    "size": {"size", "how big"},
    "material": {"material", "made of"},
}


def describe(view: ProbedScene, objects: Sequence[int], question: str) -> dict[int, str]:
    """A short description of each object that fits no other, in the order to offer them."""
    usable = [name for name, cues in _ASKS_FOR.items() if not any(cue in question for cue in cues)]
    for count in range(1, len(usable) + 1):
        for names in itertools.combinations(usable, count):
            described = {index: _by_attributes(view, index, names) for index in objects}
            if len(set(described.values())) == len(objects):
                return described
    ranked = view.ranked(objects, "left")
    inner = [f"the {ordinal} from the left" for ordinal in ORDINALS[1:]]
    places = ["the left one", *(["the middle one"] if len(ranked) == 3 else inner)]
    return dict(zip(ranked[:-1], places, strict=False)) | {ranked[-1]: "the right one"}


def _by_attributes(view: ProbedScene, index: int, names: Collection[str]) -> str:
    words = [view.attributes[name][index] for name in world.ATTRIBUTES if name in names]
    return " ".join(["the", *words] if "shape" in names else ["the", *words, "one"])

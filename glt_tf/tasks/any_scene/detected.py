"""Scenes whose objects are a detector's guesses, or the boxes that it would learn from."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from glt_tf.data.detections import FOREIGN, other_readings
from glt_tf.tasks.any_scene.language.words import label_words, noun_forms
from glt_tf.tasks.any_scene.reading.fields import Json, members
from glt_tf.tasks.any_scene.reading.things import Item
from glt_tf.tasks.any_scene.scene import LabelledScene, Relation

_UNNAMED = (
    "Its classes have numbers and no names; give the COCO annotation file as --glossary, "
    'or the names as "id2label".'
)
_COUNTING = re.compile(r"\b(many|count|number|more|fewer|less|most|least|only|exactly)\b", re.I)


@dataclasses.dataclass(frozen=True, eq=False)
class DetectedScene(LabelledScene):
    """`crowds` are the names of the objects that each stand for many."""

    crowds: tuple[str, ...] = ()

    def warnings_on(self, question: str) -> tuple[str, ...]:
        """With one more for each crowd that a count may take in."""
        warnings = super().warnings_on(question)
        if not (self.crowds and _COUNTING.search(question)):
            return warnings
        words = {form for word in label_words(question) for form in noun_forms(word)}
        named = {name for name in self.classes if not words.isdisjoint(self._words_for(name))}
        counted = [name for name in self.crowds if name in named or not named]
        return warnings + tuple(f'A crowd of "{name}" is counted as one.' for name in counted)

    def _words_for(self, name: str) -> set[str]:
        own = label_words(name)
        phrases = own, *self.glossary.kinds_of(name), *self.glossary.synonyms_of(own)
        return {form for phrase in phrases for word in phrase for form in noun_forms(word)}


def as_detected(
    whole: LabelledScene, items: Sequence[Item], about: Json, min_score: float
) -> LabelledScene:
    """The likely objects of `whole`, which was read from `items`. `about` is its "detection"."""
    scores = np.array([1 if item.score is None else item.score for item in items])
    kept = scores >= min_score
    listed = about.get("classes")
    named = [*(listed if isinstance(listed, list) else ()), *(x.name for x in whole.things)]
    classes = tuple(dict.fromkeys(map(str, named)))

    def only(chosen: np.ndarray) -> LabelledScene:
        places = {old: new for new, old in enumerate(np.flatnonzero(chosen).tolist())}
        edges = (edge for edge in whole.relations if {edge.subject, edge.object} <= places.keys())
        relations = [Relation(places[a], name, places[b]) for a, name, b in edges]
        rest = whole.glossary, whole.shared, whole.size_of_picture
        scene = DetectedScene.of([whole.things[index] for index in places], relations, *rest)
        crowds = dict.fromkeys(items[index].names[0] for index in places if items[index].is_crowd)
        return scene.changed(classes=classes, crowds=tuple(crowds))

    warnings = list(map(str, members(about.get("warnings"))))
    if any(item.is_unnamed for item in items):
        warnings.append(_UNNAMED)
    return dataclasses.replace(
        only(kept),
        rivals=tuple((chance, only(other)) for chance, other in other_readings(scores, kept)),
        is_grey=bool(about.get("is_grey")),
        warnings=tuple(warnings),
        declined=FOREIGN if about.get("is_foreign") else "",
    )

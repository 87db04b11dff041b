"""Rules that decline a question whose words are foreign to the whole world of its scene.

The model takes an unknown word for something that the scene lacks. That is right for "Is there a
dog?", and a guess for "Is the crate safe?".
"""

import dataclasses
import re

from glt_tf.core.answer import Answer
from glt_tf.data.doubts import FUNCTION_WORDS, word_list
from glt_tf.tasks.any_scene.decoding import NOT_ABOUT_SCENE
from glt_tf.tasks.any_scene.language.words import lemmas, noun_forms
from glt_tf.tasks.any_scene.scene import LabelledScene

# In these patterns X is a run of foreign words, and W a known word that names something.
_ABSENT_THING = re.compile(
    r"\b(there|any|see|many|count|number of)( (a|an|any|the|no|some|either))*( X)"
    r"( (or|and|in|on|at)( (a|an|any|the))?( X)?)*( (are|is|do|can|you|see|there|here|in|the))*$"
    r"|^(where|what|how)\b.* the X$"
)
_GUESSES = re.compile(
    r"^(can|could|would|will|should|did|do you|does it)\b(?!.*\b(see|tell|find|count)\b).*X"
    r"|^(what|which) (is|are) the X of\b|\b(your|if)\b.*X|X.*\bif\b|^how X"
)
_GENERAL = word_list("color colors shape shapes size sizes material thing things object objects")
_GENERAL |= word_list("largest biggest smallest best name kind number count round")
_SUPERLATIVE = re.compile(r"\bthe (\w{3,}est|most \w+)$")


def doubt_labelled(answer: Answer, text: str, scene: LabelledScene) -> Answer:
    if answer.declined:
        return answer
    corrected = dict(answer.corrections)
    words = [corrected.get(word, word) for word in re.findall(r"[^\W_]+", text.lower())]
    unknown = {word for phrase in answer.unknown_words for word in phrase.lower().split()}
    foreign = [x for x in words if x in unknown and scene.elsewhere.isdisjoint(noun_forms(x))]
    marks = (
        "X" if x in foreign else x if x in FUNCTION_WORDS or x in _GENERAL else "W" for x in words
    )
    form = re.sub(r"X( X)+", "X", " ".join(marks))
    if not foreign:
        is_empty = answer.answer == "nothing" and all(
            x.isdecimal() or x in FUNCTION_WORDS for x in words
        )
        return dataclasses.replace(answer, declined=NOT_ABOUT_SCENE) if is_empty else answer
    if "W" not in form and not _ABSENT_THING.search(form):
        return dataclasses.replace(answer, declined=NOT_ABOUT_SCENE)
    is_denied = answer.answer in ("no", "nothing", "neither") and not scene.is_photo
    quality = next((x for x in foreign if _is_predicate(x, words)), None) if is_denied else None
    is_ranked = words[-1] in foreign and _SUPERLATIVE.search(" ".join(words))
    if quality or is_ranked or _GUESSES.search(form):
        word = quality or foreign[-1 if is_ranked else 0]
        return dataclasses.replace(answer, declined=f'The scene says nothing about "{word}".')
    return answer


def _is_predicate(word: str, words: list[str]) -> bool:
    """As "safe" is in "Is the crate safe for children?", but not in "Is there a safe?"."""
    place = words.index(word)
    ends_phrase = place + 1 == len(words) or words[place + 1] in FUNCTION_WORDS
    has_article = words[place - 1] in ("a", "an", "any", "the", "no")
    is_quality = not lemmas(word).keys().isdisjoint(("ADJ", "ADV")) or word.endswith(("ed", "ing"))
    return ends_phrase and is_quality and not has_article and "there" not in words

"""Rules that decline a question whose words are foreign to the whole world of its scene.

The model takes an unknown word for something that the scene lacks. That is right for "Is there a
dog?", and a guess for "Is the crate safe?".
"""

import dataclasses
import re
from collections.abc import Collection

from glt_tf.core.answer import Answer
from glt_tf.data.doubts import FUNCTION_WORDS, word_list
from glt_tf.tasks.any_scene.decoding import NOT_ABOUT_SCENE
from glt_tf.tasks.any_scene.language.words import lemmas, noun_forms
from glt_tf.tasks.any_scene.scene import LabelledScene

# In these patterns X is a run of foreign words, W a known word that names something, N a number.
_ABSENT_THING = re.compile(
    r"\b(there|any|see|many|count|number of)( (a|an|any|the|no|some|either))*( X)"
    r"( (or|and|in|on|at)( (a|an|any|the))?( X)?)*( (are|is|do|can|you|see|there|here|in|the))*$"
    r"|^(where|what|how)\b.* the X$|^does the X have( (a|an|any))? X$"
)
_GUESSES = re.compile(
    r"^(can|could|would|will|should|did|do you|does it)\b(?!.*\b(see|tell|find|count)\b).*X"
    r"|^(what|which) (is|are) the X of\b|\b(your|if)\b.*X|X.*\bif\b|^how X"
)
_DENIALS = re.compile(r"X (?!or |and )(\w+ )+X|^(was|were)\b|^(is|are|which).* X or( an?)? X$")
_ASKING = re.compile(r"\b(what|which|who|how|is|are|any|all|everything)\b")
_GUESS, _LOOSE_GUESS = 0.1, 0.5  # Below these confidences an answer is no more than a guess.
_OVER_CHANCE = 3  # In a large scene, a guess is less likely still.
_GENERAL = word_list("color colors shape shapes size sizes material thing things object objects")
_GENERAL |= word_list("largest biggest smallest best name kind number count round")
_SUPERLATIVE = re.compile(r"\bthe (\w{3,}est|most \w+)$")


def doubt_labelled(
    answer: Answer, text: str, scene: LabelledScene, taught: Collection[str]
) -> Answer:
    """Words that training has `taught` the model are not foreign."""
    if answer.declined:
        return answer
    corrected = dict(answer.corrections)
    words = [corrected.get(word, word) for word in re.findall(r"[^\W_]+", text.lower())]
    unknown = {word for phrase in answer.unknown_words for word in phrase.lower().split()}
    unknown.difference_update(taught)
    foreign = [x for x in words if x in unknown and scene.elsewhere.isdisjoint(noun_forms(x))]
    form = re.sub(r"X( X)+", "X", " ".join(_mark(word, foreign) for word in words))
    if _is_off_topic(answer, form, has_foreign=bool(foreign)):
        return dataclasses.replace(answer, declined=NOT_ABOUT_SCENE)
    is_denied = answer.answer in ("no", "0", "nothing", "neither") and not scene.is_photo
    guessed = [word for word in foreign if is_denied and _is_predicate(word, words)]
    if foreign and (_GUESSES.search(form) or (is_denied and _DENIALS.search(form))):
        guessed += foreign
    if words[-1] in foreign and _SUPERLATIVE.search(" ".join(words)):
        guessed += words[-1:]
    if guessed:
        return dataclasses.replace(answer, declined=f'The scene says nothing about "{guessed[0]}".')
    is_loose = bool(foreign) or (answer.answer or "").count(", ") >= 2
    least = _LOOSE_GUESS if is_loose else min(_GUESS, _OVER_CHANCE / max(scene.count, 1))
    if not scene.is_photo and (answer.confidence or 0) < least:
        return dataclasses.replace(answer, declined="The scene does not settle that.")
    return answer


def _is_off_topic(answer: Answer, form: str, has_foreign: bool) -> bool:
    if has_foreign:
        return form.startswith("X") or ("W" not in form and not _ABSENT_THING.search(form))
    names_nothing = all(mark in FUNCTION_WORDS or mark == "N" for mark in form.split())
    return names_nothing and (answer.answer == "nothing" or not _ASKING.search(form))


def _mark(word: str, foreign: list[str]) -> str:
    if word in foreign:
        return "X"
    return "N" if word.isdecimal() else word if word in FUNCTION_WORDS | _GENERAL else "W"


def _is_predicate(word: str, words: list[str]) -> bool:
    """As "safe" is in "Is the crate safe for children?", but not in "Is there a safe?"."""
    place = words.index(word)
    ends_phrase = place + 1 == len(words) or words[place + 1] in FUNCTION_WORDS
    has_article = words[place - 1] in ("a", "an", "any", "the", "no")
    is_quality = not lemmas(word).keys().isdisjoint(("ADJ", "ADV")) or word.endswith(("ed", "ing"))
    return ends_phrase and is_quality and not has_article and "there" not in words

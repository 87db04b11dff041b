"""Rules that decline a question which a story cannot answer, and warn of what was not read."""

import dataclasses
import re
from collections.abc import Sequence

from glt_tf.core.answer import Answer
from glt_tf.data.doubts import FUNCTION_WORDS, HARMLESS, quoted, warned
from glt_tf.data.scope import Scope
from glt_tf.data.tokenizer import word_set

_SUBJECT = re.compile(r"(?<=\s)(?:[Tt]he )?([A-Z][a-z]+)|\b[Tt]he (\w+)")
_ABOUT_SOMEONE = {"he", "she", "they"}
_STATES, _GIVING = "bored hungry thirsty tired", "gave handed passed"
# A question about bAbI's world with one of the first words needs a story with one of the second.
_EVIDENCE = {
    "why will": _STATES,
    "gave give received": _GIVING,
    "color": "gray green white yellow",
    "fit bigger": "fit fits bigger",
    **{word: word for word in f"{_STATES} afraid yesterday morning afternoon evening".split()},
}
_OPEN = re.compile(r"\W*((who|what|how) (is|was|are) \w+|what (did|does|will) \w+ do)\W*", re.I)


def doubt_story(answer: Answer, text: str, about: Sequence[str], scope: Scope) -> Answer:
    unknown = [word for word in answer.unknown_words if word not in HARMLESS]
    if reason := _reason_to_decline(text, word_set(" ".join(about)), unknown, scope):
        return dataclasses.replace(answer, declined=reason)
    warnings = [f"The model does not know {quoted(unknown)}, and left that out."] if unknown else []
    if len(about) > scope.max_sentences > 0:
        warnings.append(f"The model reads only the last {scope.max_sentences} sentences.")
    else:
        warnings += scope.warnings_on_length(len(about), "sentences")
    return warned(answer, warnings)


def _reason_to_decline(
    question: str, story: set[str], unknown: Sequence[str], scope: Scope
) -> str | None:
    asked = word_set(question)
    if vital := [word for word in unknown if word in asked]:
        return f"The question rests on {quoted(vital)}, which the model does not know."
    subject = _SUBJECT.search(question) if not question.istitle() else None
    if subject and not _mentions(story, name := subject[1] or subject[2]):
        return f'The story does not mention "{name}".'
    is_related = any(_mentions(story, word) for word in asked - FUNCTION_WORDS)
    if not is_related and asked.isdisjoint(_ABOUT_SOMEONE):
        return "The question is not about anything in the story."
    if "hallway" in scope.answers and (_OPEN.fullmatch(question) or _lacks_evidence(asked, story)):
        return "The story does not say."
    return None


def _lacks_evidence(asked: set[str], story: set[str]) -> bool:
    pairs = ((cues.split(), needs.split()) for cues, needs in _EVIDENCE.items())
    return any(asked.intersection(cues) and story.isdisjoint(needs) for cues, needs in pairs)


def _mentions(story: set[str], word: str) -> bool:
    return word.lower() in story or f"{word.lower()}s" in story

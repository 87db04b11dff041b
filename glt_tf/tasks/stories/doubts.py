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
# A question about bAbI's world that has one of the first words needs one of the second told.
_EVIDENCE = {
    "why will": _STATES,
    "gave give received": _GIVING,
    "color": "gray green white yellow",
    "fit bigger": "fit fits bigger",
    **{word: word for word in f"{_STATES} afraid yesterday morning afternoon evening".split()},
}
_OPEN = re.compile(r"\W*((who|what|how) (is|was|are) \w+|what (did|does|will) \w+ do)\W*", re.I)


def doubt_story(answer: Answer, text: str, about: Sequence[str], scope: Scope) -> Answer:
    question, story = text, about
    asked, told = word_set(question), word_set(" ".join(story))
    unknown = [word for word in answer.unknown_words if word not in HARMLESS]
    if vital := [word for word in unknown if word in asked]:
        reason = f"The question rests on {quoted(vital)}, which the model does not know."
        return dataclasses.replace(answer, declined=reason)
    subject = _SUBJECT.search(question) if not question.istitle() else None
    if subject and not _is_told(name := subject[1] or subject[2], told):
        return dataclasses.replace(answer, declined=f'The story does not mention "{name}".')
    if asked.isdisjoint(_ABOUT_SOMEONE) and not any(
        _is_told(x, told) for x in asked - FUNCTION_WORDS
    ):
        return dataclasses.replace(
            answer, declined="The question is not about anything in the story."
        )
    if "hallway" in scope.answers and (_OPEN.fullmatch(question) or _lacks_evidence(asked, told)):
        return dataclasses.replace(answer, declined="The story does not say.")
    warnings = [f"The model does not know {quoted(unknown)}, and left that out."] * bool(unknown)
    if len(story) > scope.max_sentences > 0:
        warnings.append(f"The model reads only the last {scope.max_sentences} sentences.")
    else:
        warnings += scope.warnings_on_length(len(story), "sentences")
    return warned(answer, warnings)


def _lacks_evidence(asked: set[str], told: set[str]) -> bool:
    pairs = ((cues.split(), needs.split()) for cues, needs in _EVIDENCE.items())
    return any(asked.intersection(cues) and told.isdisjoint(needs) for cues, needs in pairs)


def _is_told(word: str, told: set[str]) -> bool:
    return word.lower() in told or f"{word.lower()}s" in told

"""Rules that decline a question which a model with a fixed vocabulary cannot understand.

They look only at which words the model knows, so a client can apply them to a served answer.
"""

import dataclasses
import itertools
import re
from collections.abc import Sequence

from glt_tf.core.answer import Answer
from glt_tf.data.spelling import english_words
from glt_tf.data.tokenizer import split_question


def word_list(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Leaving one of these out does not change what is asked.
HARMLESS = word_list("""
    a about actually again also altogether am an appear appears are at be been being can combined
    could currently depicted displayed do does exactly exist exists find found frame given have has
    hello here hey hi i image in is it its just kindly kind know let located look looks me my now of
    ok okay overall photo photograph pic picture pictured placed please positioned present really
    s say scene see seen seem seems show showing shown shows sit sits sitting situated so some sort
    stand standing stands tell thank thanks that the their them there these they this those
    together total type us view visible was we were which would you
""")
# Leaving one of these out changes the answer, whatever the question is about.
DECISIVE = word_list("""
    not no t cannot never neither nor none nothing except excluding without unless only all every
    everything both between most least fewest closer nearer farther further bigger smaller larger
    taller shorter one two three four five six seven eight nine ten who whom whose why when where
""")
_GRAMMAR = word_list("""
    and any as but by did else for from he her him his how if into many more much on or other out
    over same she than then to up what will with your
""")
FUNCTION_WORDS = HARMLESS | DECISIVE | _GRAMMAR
_ADDRESSED = re.compile(r"\byou (like|love|want|feel|prefer)\b")
_SHORT = 9  # words. In a longer question one strange word is often an aside.
_SUPERLATIVE = re.compile(r"\w{3,}(est|most)|\d+")


@dataclasses.dataclass(frozen=True)
class Topic:
    """What people say about a world. Without one, every word that a model knows names something.

    Attributes:
        things: Words that pick objects out.
        others: The rest of its words. Where a model lacks one, the answer gets a warning.
        answerable: Finds the asking of something that its scenes record, such as "what color".
        beyond: Finds the asking of something else, though a model may know each word.
        opening: Likewise, but only at a question's start, which is much quicker.
    """

    things: frozenset[str] = frozenset()
    others: frozenset[str] = frozenset()
    answerable: re.Pattern[str] | None = None
    beyond: re.Pattern[str] | None = None
    opening: re.Pattern[str] | None = None

    def unanswerable(self, text: str) -> re.Match[str] | None:
        asked = self.opening and self.opening.match(text)
        return asked or (self.beyond and self.beyond.search(text))

    def has(self, word: str) -> bool:
        """Whether it is one of `others`, with any regular ending."""
        stem = re.sub("(s|ed|ing)$", "", word)
        forms = (word, stem, f"{stem}e", re.sub(r"(.)\1$", r"\1", stem))
        return not self.others.isdisjoint(forms)


NO_TOPIC = Topic()


def words_as_read(text: str, answer: Answer) -> list[str]:
    words = [*itertools.chain(*split_question(text))]
    if corrected := dict(answer.corrections):
        return [corrected.get(word, word) for word in words]
    return words


def doubt_words(answer: Answer, words: Sequence[str], topic: Topic = NO_TOPIC) -> Answer:
    """`answer`, declined or with a warning if the question's `words` call for that."""
    named, text = _names_something(words, answer.unknown_words, topic), " ".join(words)
    unknown = answer.unknown_words and [x for x in answer.unknown_words if x not in HARMLESS]
    names_nothing = not named and bool(topic.things or answer.unknown_words)
    if unknown and (vital := _vital(unknown, words, topic, named)):
        shown = [_as_typed(word, words) for word in vital]
        reason = f"The question rests on {quoted(shown)}, which the model does not know."
    elif names_nothing or ("you" in text and _ADDRESSED.search(text)):
        reason = "The question is not about anything in the scene."
    elif asked := topic.unanswerable(text):
        reason = f'The scene cannot answer "{asked[0].strip()}".'
    elif unknown:
        return warned(answer, [f"The model does not know {quoted(unknown)}, and left that out."])
    else:
        return answer
    return dataclasses.replace(answer, declined=reason)


def warned(answer: Answer, warnings: Sequence[str]) -> Answer:
    if not warnings:
        return answer
    every = tuple(dict.fromkeys((*answer.warnings, *warnings)))
    return answer if every == answer.warnings else dataclasses.replace(answer, warnings=every)


def quoted(words: Sequence[str], most: int = 5) -> str:
    listed = ", ".join(f'"{word}"' for word in words[:most])
    return f"{listed} and more" if len(words) > most else listed


def _names_something(words: Sequence[str], unknown: Sequence[str], topic: Topic) -> bool:
    if topic.things.intersection(words).difference(unknown):
        return True
    known = (word for word in words if word not in unknown and not word.isdecimal())
    return any(word not in FUNCTION_WORDS and not topic.has(word) for word in known)


def _vital(unknown: Sequence[str], words: Sequence[str], topic: Topic, named: bool) -> list[str]:
    """The unknown words that the question rests on."""
    vital = [word for word in unknown if _is_vital(word, words, topic, named)]
    strange = [word for word in unknown if not topic.has(word) and word not in _GRAMMAR]
    return strange if not vital and len(strange) > 2 else vital


def _is_vital(word: str, words: Sequence[str], topic: Topic, names_something: bool) -> bool:
    if word in topic.things or word.startswith("every") or not names_something:
        return True
    if topic.has(word) or word in _GRAMMAR:
        return False
    if word in DECISIVE or _SUPERLATIVE.fullmatch(word):
        return True
    if word != words[-1] and (word.endswith("ly") or word not in english_words()):
        return False  # An adverb and a slip of the finger seldom carry the question.
    asking = topic.answerable and topic.answerable.search(" ".join(words))
    if not asking or len(words) <= _SHORT:
        return True
    subject = (x for x in asking.string[asking.end() :].split() if x not in FUNCTION_WORDS)
    return word == next(subject, None)


def _as_typed(word: str, words: Sequence[str]) -> str:
    """The tokeniser splits "isn't" in two."""
    return "n't" if word == "t" and words[0] != "t" else word

"""A story's sentences and words, and the words that a decoder writes."""

import bisect
import dataclasses
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from glt_tf.core.answer import Span
from glt_tf.core.errors import InputError, errors_at
from glt_tf.core.reading import open_text
from glt_tf.data.question import Question
from glt_tf.data.request import Story
from glt_tf.data.tokenizer import ASKS, ENDINGS, FULL_STOP, UNKNOWN, Vocabulary, split_question

MAX_STORY_SENTENCES = 1000
MAX_STORY_CHARACTERS = 1 << 21
MAX_OUTPUT_WORDS = 15
# The exported graph uses these patterns as well, so they keep to RE2's syntax.
# A bare number before a lower-case word is a quantity. The group is what follows the number.
LINE_NUMBER = r"(?m)^[ \t]*[0-9]+(?:[.):][ \t]+|[ \t]+([^a-z \t]|$))"
QUESTION_LINE = r"(?m)^[^\n.!]*\?[ \r]*(\t.*)?$"
WRAPPED = r"\r?\n[ \t]*([a-z])"  # a line break within a sentence, in text that has full stops
# Likewise, a long line or one that plainly goes on, whatever follows it.
UNFINISHED = r"(?m)(^.{50,}[\w,]|,|\b(?:to|the|an?|and|of|in|into|with|from|at|by))[ \t]*\r?\n"
TITLE = r"\b(Mr|Mrs|Ms|Dr|St|Mt|Prof)"  # Its full stop ends no sentence.
TITLE_STOP = "\x01"  # stands for that full stop
_SENTENCE = re.compile(rf"(?:{TITLE}\.|[^;?!.\n]|\.\d)+[;?!.]*")


def read_story(path: Path) -> str:
    """A file's text, if it holds a story. Bytes that are not UTF-8 are read as Windows-1252."""
    with open_text(path, "surrogateescape", MAX_STORY_CHARACTERS) as file:
        text = re.sub("[\udc80-\udcff]+", _as_windows, file.read())
    with errors_at(path):
        split_story(text)
    return text


def _as_windows(stray: re.Match[str]) -> str:
    return stray[0].encode(errors="surrogateescape").decode("cp1252", "replace")


def split_story(text: str) -> tuple[str, ...]:
    """The sentences of plain text, numbered or not. Lines that are questions are left out."""
    if len(text) > MAX_STORY_CHARACTERS:
        raise InputError(f"the story is over the limit of {MAX_STORY_CHARACTERS:,} characters")
    plain = re.sub(QUESTION_LINE, "", re.sub(LINE_NUMBER, r"\1", text))
    if "." in plain:
        plain = re.sub(UNFINISHED, r"\1 ", re.sub(WRAPPED, r" \1", plain))
    return check_story(sentences_of(plain))


def sentences_of(text: str) -> list[str]:
    return [x[0].strip() for x in _SENTENCE.finditer(text) if any(map(str.isalnum, x[0]))]


def check_story(sentences: Sequence[str]) -> tuple[str, ...]:
    if not sentences:
        raise InputError("the story is empty")
    if len(sentences) > MAX_STORY_SENTENCES:
        raise InputError(
            f"the story has {len(sentences):,} sentences, over the limit of {MAX_STORY_SENTENCES:,}"
        )
    return tuple(sentences)


def as_one_text(sentences: Sequence[str]) -> str:
    return "".join(_with_links(sentences))


def sentence_starts(sentences: Sequence[str]) -> list[int]:
    """Where each begins in `as_one_text`."""
    return [0, *itertools.accumulate(map(len, _with_links(sentences)))][:-1]


def _with_links(sentences: Sequence[str]) -> Iterator[str]:
    """Each with a closing mark and then a space, though none stands between "a." and "m."."""
    for sentence, following in zip(sentences, [*sentences[1:], ""], strict=True):
        is_closed = sentence.rstrip("\"'\u201d)").endswith((".", ";", "?", "!"))
        yield sentence + "." * (not is_closed) + " " * (following not in ("", "m."))


class ToldStory(Story):
    """A story's sentences, with the `text` that they were cut from, if that is known."""

    text = ""

    @classmethod
    def of(cls, text: str) -> "ToldStory":
        story = cls(split_story(text))
        story.text = text
        return story

    def span(self, start: int, end: int) -> Span:
        """From characters of `as_one_text` to those of `text`, which may wrap and number lines."""
        firsts = sentence_starts(self)
        place = bisect.bisect_right(firsts, start) - 1
        sentence, within = self[place], (start - firsts[place], end - firsts[place])
        if self.text:
            before = len(_squeezed(sentence[: within[0]])) + self._squeezed_starts[place]
            size = len(_squeezed(as_one_text(self[place : place + 2])[slice(*within)]))
            start, last = self._solid.take([before, before + size - 1], mode="clip").tolist()
            end = last + 1
        return Span(start, end, place, within[0], min(within[1], len(sentence)))

    @functools.cached_property
    def _solid(self) -> np.ndarray:
        """The places of the characters that are neither spaces nor part of a line left out."""
        text = re.sub(LINE_NUMBER, lambda found: (found[1] or "").rjust(len(found[0])), self.text)
        text = re.sub(QUESTION_LINE, lambda found: " " * len(found[0]), text)
        return np.flatnonzero([not character.isspace() for character in text])

    @functools.cached_property
    def _squeezed_starts(self) -> list[int]:
        """Where each sentence begins among those."""
        text, starts, end = "".join(self.text[x] for x in self._solid.tolist()), [], 0
        for sentence in map(_squeezed, self):
            starts.append(max(text.find(sentence, end), end))
            end = starts[-1] + len(sentence)
        return starts


def _squeezed(text: str) -> str:
    return "".join(text.split())


def words_of(text: str) -> list[str]:
    return [word for sentence in split_question(text) for word in sentence]


@dataclasses.dataclass(frozen=True)
class StoryQuestion(Question):
    story: tuple[str, ...] = ()  # its sentences
    candidates: tuple[str, ...] = ()  # whom or what an ambiguous question may mean


@dataclasses.dataclass(frozen=True)
class EncodedStory:
    """A story, a question and any reply, as a model sees them."""

    query: list[list[int]]  # the question, and the reply or nothing
    sentences: list[list[int]]
    places: list[int]  # each one's index in the story
    unknown_words: tuple[str, ...]


def encode_story(
    vocabulary: Vocabulary, story: Sequence[str], question: str, reply: str | None, last: int
) -> EncodedStory:
    """Leaves unknown words out, and keeps the `last` sentences that have any known one."""
    ids = vocabulary.ids
    replied = bool(reply and any(map(str.isalnum, reply)))
    texts = [*map(words_of, story), words_of(question), words_of(reply or "") if replied else []]
    *lines, asked, said = ([ids[word] for word in words if word in ids] for words in texts)
    unknown = dict.fromkeys(word for words in texts for word in words if word not in ids)
    places = [index for index, tokens in enumerate(lines) if tokens][-last:] or [0]
    blank = [ids[UNKNOWN]]
    query = [asked or blank, (said or blank) if replied else []]
    return EncodedStory(query, [lines[index] or blank for index in places], places, tuple(unknown))


def output_words(text: str, is_question: bool) -> list[str]:
    """What a decoder has to write for this answer or question."""
    words = re.findall(r"\w+|,", text)
    if not 0 < len(words) <= MAX_OUTPUT_WORDS:
        raise InputError(f"an answer needs from 1 to {MAX_OUTPUT_WORDS} words")
    return [*(ASKS + word for word in words), ASKS] if is_question else [*words, FULL_STOP]


def output_text(words: Iterable[str]) -> tuple[str, bool]:
    """The reverse of `output_words`. Lists are written as in bAbI: "apple,milk"."""
    kept, ending = [], FULL_STOP
    for word in words:
        if word in ENDINGS:
            ending = word
            break
        kept.append(word.removeprefix(ASKS))
    text = " ".join(kept).replace(" ,", ",")
    return (text + ASKS, True) if ending == ASKS else (text.replace(", ", ","), False)

"""Makes questions from any prose by taking a phrase out of a clause, for the model to find again.

The patterns work on a letter for each word, as `open_can.phrases` lists them. They are rough, and
only ever make training data.
"""

import random
import re
from collections.abc import Iterator, Mapping, Sequence

from glt_tf.tasks.stories.text import StoryQuestion

_WORD = re.compile(r"[\w-]+|'s|[^\w\s]")
_NOUN = r"(?:[dh][ars]*[nNbzwM]{1,2}|M+)(?:[fP]d?a*[nNbzwM]+)?"
_CLAUSE = re.compile(
    rf"(?:(?:^|(?<=[,j&c.]))(?P<subject>{_NOUN}|o)|(?<=[&,]))[rj]?(?P<verb>[vwL])(?![fP])"
    r"(?P<rest>[^,.&jW]*)"
)
_PHRASE = re.compile(rf"([ptI]?)({_NOUN}|a*[nN]+)")
_PLACES = {
    "in",
    "into",
    "to",
    "at",
    "on",
    "under",
    "near",
    "behind",
    "through",
    "beside",
    "towards",
}
_TIMES = {
    "morning",
    "evening",
    "night",
    "day",
    "dawn",
    "noon",
    "midnight",
    "winter",
    "spring",
    "time",
}
_CAUSES = {"because", "for", "as", "since"}


def cloze_questions(
    story: Sequence[str], forms: Mapping[str, tuple[str, str]], rng: random.Random
) -> Iterator[tuple[int, StoryQuestion]]:
    """Each with its sentence's place. `forms` has words' tags and lemmas."""
    subject, before = "", ""  # the last that was named, and the clause before
    for place, sentence in enumerate(story):
        found = list(_WORD.finditer(sentence))
        words = [x[0] for x in found]
        tags = "".join(_tag(word, index == 0, forms) for index, word in enumerate(words))

        def text(start: int, end: int, found: list = found, sentence: str = sentence) -> str:
            return sentence[found[start].start() : found[end - 1].end()] if start < end else ""

        for clause in _CLAUSE.finditer(tags):
            verb, (start, end) = clause.start("verb"), clause.span("rest")
            is_named = clause["subject"] not in (None, "o")
            subject = (
                re.sub("^(The|An?|an?) ", "the ", text(*clause.span("subject")))
                if is_named
                else subject
            )
            lemma = "leave" if tags[verb] == "L" else forms.get(words[verb].lower(), ("", ""))[1]
            if not subject or end - start < 1 or not lemma:
                continue
            stem, asked = f"did {subject} {lemma}", []
            if is_named:
                asked.append(
                    (
                        f"{rng.choice(('Who', 'Who', 'What'))} {text(verb, min(end, verb + 8))}",
                        subject,
                    )
                )
            for phrase in _PHRASE.finditer(tags, start, end):
                link, answer = (
                    words[phrase.start()].lower() * bool(phrase[1]),
                    text(*phrase.span(2)),
                )
                lead, tail = (
                    text(start, phrase.start()),
                    text(phrase.end(), min(end, phrase.end() + 5)),
                )
                if link and answer.split()[-1] in _TIMES:
                    asked.append((f"When {stem} {lead}", answer))
                elif link in _PLACES and "M" not in phrase[2]:
                    asked.append((f"Where {stem} {lead}", answer))
                elif phrase.start() - start < 6:
                    asked.append(
                        (
                            f"{'Who' if 'M' in phrase[2] else 'What'} {stem} {lead} {link} {tail}",
                            answer,
                        )
                    )
            cause = end + (tags[end : end + 1] == ",")
            if cause + 2 < len(words) and words[cause] in _CAUSES and tags[cause + 1] in "odM":
                size = len(re.split(r"[,.]", tags[cause + 1 :])[0])
                asked += [(f"Why {stem} {text(start, end)}", text(cause + 1, cause + 1 + size))] * 2
            if before:
                link = rng.choice(("after", "when", "after", "because"))
                asked.append((f"What did {subject} do {link} {before}", text(verb, end)))
                if is_named:
                    asked.append((f"What happened {link} {before}", text(clause.start(), end)))
            before = f"{subject} {text(verb, end)}" if end - verb < 10 else ""
            for question, answer in asked:
                question = " ".join(question.split()) + "?"
                yield place, StoryQuestion("generated", question, answer=answer, kind="cloze")


def _tag(word: str, is_first: bool, forms: Mapping[str, tuple[str, str]]) -> str:
    if not word[-1].isalnum():
        return "," if word == "," else "."
    listed = forms.get(word.lower(), ("", ""))[0]
    if word.lower() in ("i", "we", "you"):
        return "c"
    is_name = word.istitle() and not (listed and (is_first or listed in "dhotfpxqcj&W"))
    return "M" if is_name else listed or "n"

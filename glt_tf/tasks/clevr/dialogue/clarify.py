"""Decides between answering, asking which object is meant, and saying that there is none.

Each phrase that should pick out one object is grounded by the model. Where it fits several, the
question is answered once for each, with the phrase narrowed to that object. If those answers agree,
there is nothing to ask.
"""

import dataclasses
from collections.abc import Sequence

from glt_tf.core.answer import Answer
from glt_tf.data.probes import MAX_FOCUS, Probe, Prober, Word
from glt_tf.data.tokenizer import split_question
from glt_tf.tasks.clevr.dialogue import options, replies
from glt_tf.tasks.clevr.dialogue.probes import ProbedScene, counting
from glt_tf.tasks.clevr.phrases import Phrase, definite_phrases

MAX_READINGS = 128

Reading = dict[Phrase, int]  # the object that each ambiguous phrase is taken to mean


def clarify(
    first: Answer, question: str, feedback: Sequence[str], prober: Prober
) -> tuple[Answer, Probe | None]:
    """The response, and the narrowed question behind it, if there is one.

    Args:
        first: The model's answer to the question as it stands.
        question: Its text.
        feedback: The user's replies so far, in order.
        prober: The model and the scene.
    """
    view, words = ProbedScene(prober), _words(question, first)
    phrases = [phrase for phrase in definite_phrases(words) if phrase.checkable]
    view.run([counting(_narrowed(view, words, {}, phrase)) for phrase in phrases])  # in one batch
    readings: list[Reading] = [{}]
    settled: Reading = {}
    for phrase in phrases:
        members = view.members([_narrowed(view, words, reading, phrase) for reading in readings])
        if not any(members):
            missing = " ".join(words[phrase.start - 1 : phrase.end])
            return dataclasses.replace(first, answer=None, confidence=None, missing=missing), None
        if len(members) == len(members[0]) == 1:
            settled[phrase] = members[0][0]
        readings = [
            reading | ({phrase: index} if len(found) > 1 and len(reading) < MAX_FOCUS else {})
            for reading, found in zip(readings, members, strict=True)
            for index in found
        ][:MAX_READINGS]
    if readings == [{}]:
        return first, None
    if "same" in words:  # Nobody compares an object with itself.
        readings = [r for r in readings if not _meet(settled | r)] or readings

    remaining = list(feedback)
    while True:
        probes = [_narrowed(view, words, reading) for reading in readings]
        answers = [probed.answer for probed in view.run(probes)]
        doubt = _in_doubt(phrases, readings, answers)
        if doubt is None:
            least = min(range(len(answers)), key=lambda index: answers[index].confidence or 0)
            answer, confidence = answers[least].answer, answers[least].confidence
            return dataclasses.replace(first, answer=answer, confidence=confidence), probes[least]
        objects = sorted({reading[doubt] for reading in readings if doubt in reading})
        described = options.describe(view, objects, " ".join(words))
        offered = [*described, *(index for index in objects if index not in described)]
        asked = options.which(" ".join(words[doubt.start : doubt.noun + 1]), described.values())
        if not remaining:
            unanswered = dataclasses.replace(first, answer=None, confidence=None)
            return dataclasses.replace(
                unanswered, clarification=asked, candidates=(*offered,)
            ), None
        first = dataclasses.replace(first, exchanges=(*first.exchanges, (asked, remaining[0])))
        first, reply = _read_reply(view, first, remaining.pop(0))
        if meant := replies.fitting(view, reply, offered):  # If not, the question comes again.
            readings = [reading for reading in readings if reading.get(doubt) in meant]


def _words(text: str, answer: Answer) -> list[str]:
    corrected = dict(answer.corrections)
    return [corrected.get(word, word) for words in split_question(text) for word in (*words, ";")]


def _narrowed(
    view: ProbedScene, words: Sequence[str], reading: Reading, part: Phrase | None = None
) -> Probe:
    """The question, or a part of it, with one noun in place of each phrase in `reading`."""
    starts = {phrase.start: phrase for phrase in reading}
    index, end = (part.start, part.end) if part else (0, len(words))
    narrowed = []
    while index < end:
        phrase = starts.get(index)
        narrowed.append(view.pointing_at(reading[phrase]) if phrase else Word(words[index]))
        index = phrase.end if phrase else index + 1
    return tuple(narrowed)


def _meet(reading: Reading) -> bool:
    """Whether two phrases, neither inside another, mean one object."""
    outer = [p for p in reading if not any(q.start < p.start < q.end for q in reading)]
    return len({reading[phrase] for phrase in outer}) < len(outer)


def _in_doubt(
    phrases: Sequence[Phrase], readings: Sequence[Reading], answers: Sequence[Answer]
) -> Phrase | None:
    """The phrase whose settling leaves the fewest different answers, unless they all agree."""
    if len({answer.answer for answer in answers}) == 1:
        return None

    def spread(phrase: Phrase) -> float:
        pairs = {(r.get(phrase), a.answer) for r, a in zip(readings, answers, strict=True)}
        return len(pairs) / len({meant for meant, _ in pairs})

    open_ = [p for p in phrases if len({r[p] for r in readings if p in r}) > 1]
    return min(open_, key=spread, default=None)


def _read_reply(view: ProbedScene, first: Answer, reply: str) -> tuple[Answer, list[str]]:
    """The reply's words, and `first` with their corrections and the unknown ones added."""
    words = [word for sentence in split_question(reply) for word in sentence]
    doubtful = tuple(Word(word) for word in words if not replies.is_cue(word))
    if not doubtful:
        return first, words
    heard = view.run([doubtful])[0].answer
    first = dataclasses.replace(
        first,
        unknown_words=tuple(dict.fromkeys(first.unknown_words + heard.unknown_words)),
        corrections=tuple(dict.fromkeys(first.corrections + heard.corrections)),
    )
    return first, [dict(heard.corrections).get(word, word) for word in words]

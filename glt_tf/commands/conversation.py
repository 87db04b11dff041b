"""The dialogue at the terminal, with a local model or a served one."""

import contextlib
import json
import re
import sys
from collections.abc import Iterator, Sequence

from absl import flags

from glt_tf.answering.choosing import Chooser
from glt_tf.commands.inputs import given_inputs, read_subject
from glt_tf.core.answer import Answer, headline
from glt_tf.core.errors import InputError
from glt_tf.core.progress import warn_of
from glt_tf.data.objects import Objects, Photograph
from glt_tf.data.request import Story
from glt_tf.explain.page import explanation_of, text_of

_OPENERS = (
    "which|who|whose|where|when|why|is|are|was|were|do|does|did|can|could|has|have|will|would"
    "|any|count|describe|find|give|list|name|show|tell"
    "|(the )?(number|colou?r|shape|size|material) of"
)
_QUESTION = re.compile(
    rf"\?\W*$|\b(what|how)\b|^\W*((and|so|now|please)\W+)*({_OPENERS})\b(?!\W*$)", re.IGNORECASE
)


def converse(values: flags.FlagValues, chooser: Chooser, html: str | None = None) -> None:
    """Answers --question, or else each one typed or piped in. See `define_dialogue_flags`.

    When the model asks back and --feedback is used up, the next line is the reply, unless it reads
    as a question, or is piped in and settles nothing. One question with --json reads no line, as a
    script's input may be anything.
    """
    task, first = chooser.for_input(values.question or "", given_inputs(values))
    is_single = values.question is not None
    if is_single:
        first.codec.check_question(values.question)  # A faulty one should not wait for objects.
    about, picture = read_subject(values, first)
    lines = _lines("" if is_single else _introduction(about))
    may_read = not (is_single and values.json)

    def ask(question: str, replies: Sequence[str]) -> Answer:
        model = chooser.for_question(task, question, about)
        return model.answer(question, about, replies, ask_back=values.ask_back)

    def discuss(question: str) -> str | None:
        """Returns any line that came in place of a reply."""
        replies, shown = list(values.feedback), 0
        answer = ask(question, replies)
        if not values.json:
            print(f"Question: {question}")
        while True:
            warn_of(answer)
            if html:
                explanation_of(question, answer, about, picture).save(html)
            print(json.dumps(answer.to_dict()) if values.json else _said(answer, shown), flush=True)
            line = next(lines, None) if answer.clarification and may_read else None
            if not line or _QUESTION.search(line):
                break
            replies.append(line)
            after = ask(question, replies)
            if _is_unmoved(answer, after) and not sys.stdin.isatty():
                break
            answer, shown = after, len(replies)
        if not values.json:
            reasoning = text_of(question, answer, about)
            print(f"\n{reasoning}\n" if reasoning else "", flush=True)
        return line

    if is_single:
        discuss(values.question)
        return
    waiting = None
    while question := waiting or next(lines, None):
        try:
            waiting = discuss(question)
        except InputError as error:
            waiting = None
            print(f"error: {error}", file=sys.stderr)
            if values.json:  # Piped questions keep their lines.
                print(json.dumps(Answer(error=str(error)).to_dict()), flush=True)


def _introduction(about: Objects | Story) -> str:
    if isinstance(about, Story):
        return f"The story has {len(about)} sentences."
    if not about.size or isinstance(about, Photograph):
        return "Type a question."
    return f"Objects: {', '.join(map(about.label, range(about.count))) or 'none'}."


def _is_unmoved(before: Answer, after: Answer) -> bool:
    return (before.clarification, before.candidates) == (after.clarification, after.candidates)


def _said(answer: Answer, shown: int) -> str:
    """The exchanges after the first `shown`, then the response."""
    lines = [f"Model: {asked}\nReply: {reply}" for asked, reply in answer.exchanges[shown:]]
    if answer.confidence is None:
        return "\n".join([*lines, f"Model: {headline(answer)}"])
    return "\n".join([*lines, f"Answer: {answer.answer} ({answer.confidence:.1%})"])


def _lines(intro: str) -> Iterator[str]:
    """At a terminal an empty line ends them."""
    if sys.stdin is None:
        return
    if not sys.stdin.isatty():
        with contextlib.suppress(AttributeError):
            sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
        with contextlib.suppress(OSError):  # It is closed.
            yield from filter(None, map(str.strip, sys.stdin))
        return
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  # Gives `input` line editing and history.
    if intro:
        print(f"{intro}\nAn empty line quits.", file=sys.stderr)
    with contextlib.suppress(EOFError):
        while line := input("> ").strip():
            yield line

"""The dialogue at the terminal, with a local model or a served one."""

import contextlib
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence

from absl import flags

from glt_tf.answering.choosing import Chooser
from glt_tf.commands.inputs import given_inputs, read_subject
from glt_tf.core.answer import Answer, headline
from glt_tf.core.errors import InputError
from glt_tf.core.progress import warn_of
from glt_tf.data.objects import Objects
from glt_tf.data.request import Story
from glt_tf.explain.page import explanation_of, text_of

Ask = Callable[[str, Sequence[str]], Answer]  # from a question and the replies so far
Show = Callable[[str, Answer], str]  # the reasoning as text; it may write files too

_OPENERS = (
    "which|who|whose|where|when|why|is|are|was|were|do|does|did|can|could|has|have|will|would"
    "|any|count|describe|find|give|list|name|show|tell"
    "|(the )?(number|colou?r|shape|size|material) of"
)
_QUESTION = re.compile(
    rf"\?\W*$|\b(what|how)\b|^\W*((and|so|now|please)\W+)*({_OPENERS})\b(?!\W*$)", re.IGNORECASE
)


def converse(values: flags.FlagValues, chooser: Chooser, html: str | None = None) -> None:
    """Holds the dialogue that the flags from `define_dialogue_flags` and the inputs call for."""
    task, first = chooser.for_input(values.question or "", given_inputs(values))
    if values.question is not None:
        first.codec.check_question(values.question)  # A faulty one should not wait for objects.
    about, picture = read_subject(values, first)

    def ask(question: str, replies: Sequence[str]) -> Answer:
        model = chooser.for_question(task, question, about)
        return model.answer(question, about, replies, ask_back=values.ask_back)

    def show(question: str, answer: Answer) -> str:
        if html:
            explanation_of(question, answer, about, picture).save(html)
        return text_of(question, answer, about)

    _talk(ask, show, values.question, values.feedback, values.json, _introduction(about))


def _introduction(about: Objects | Story) -> str:
    if isinstance(about, Story):
        return f"The story has {len(about)} sentences."
    if not about.size:
        return "Type a question."
    return f"Objects: {', '.join(map(about.label, range(about.count))) or 'none'}."


def _talk(
    ask: Ask, show: Show, question: str | None, feedback: Sequence[str], as_json: bool, intro: str
) -> None:
    """Answers `question`, or else each one typed or piped in.

    When the model asks back and `feedback` is used up, the next line is the reply, unless it reads
    as a question, or is piped in and settles nothing. One question with `as_json` reads no
    line, as a script's input may be anything.
    """
    lines = _lines(intro if question is None else "")

    waiting: list[str] = []  # a question that came in place of a reply

    def handle(text: str, may_read: bool) -> None:
        replies = list(feedback)
        answer = ask(text, replies)
        print(f"Question: {text}\n" * (not as_json), end="")
        shown = 0
        while True:
            warn_of(answer)
            reasoning = show(text, answer)
            print(json.dumps(answer.to_dict()) if as_json else _said(answer, shown), flush=True)
            reply = next(lines, None) if answer.clarification and may_read else None
            after = ask(text, [*replies, reply]) if reply and not _QUESTION.search(reply) else None
            if not (reply and after) or (_is_unmoved(answer, after) and not sys.stdin.isatty()):
                waiting.extend([reply] if reply else [])
                break
            replies.append(reply)
            answer, shown = after, len(replies)
        if not as_json:
            print(f"\n{reasoning}\n" if reasoning else "", flush=True)

    if question is not None:
        handle(question, may_read=not as_json)
        return
    while text := waiting.pop() if waiting else next(lines, None):
        try:
            handle(text, may_read=True)
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            if as_json:  # Piped questions keep their lines.
                print(json.dumps(Answer(error=str(error)).to_dict()), flush=True)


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

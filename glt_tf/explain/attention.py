"""CAN's attention over a story's sentences and words, for the terminal and as a page."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from glt_tf.core.answer import Answer, SentenceWeight
from glt_tf.core.errors import InputError
from glt_tf.core.files import write_text
from glt_tf.explain.frame import as_card, as_page, fragment
from glt_tf.explain.svg import text

_TURNS = ("Before the reply", "After the reply")
_BAR = 10
_MATTERS = 0.2  # of the greatest weight
_SHOWN_IN_FULL, _FAINT = 20, 0.01  # A longer story is shown without its faint sentences.


@dataclasses.dataclass(frozen=True)
class StoryExplanation:
    """A notebook shows it inline."""

    question: str
    story: Sequence[str]
    answer: Answer

    def text(self) -> str:
        """Each sentence's weight, with the word in it that has the most."""
        blocks = []
        for title, turn in self._turns():
            shown = [s for s in turn if len(turn) <= _SHOWN_IN_FULL or s.weight >= _FAINT]
            width = max((len(self.story[s.place]) for s in shown), default=0)
            lines = [title]
            for sentence in shown:
                word, share = max(sentence.words, key=lambda pair: pair[1])
                lines.append(
                    f"{sentence.place + 1:>4} {'█' * round(_BAR * sentence.weight):<{_BAR}} "
                    f"{sentence.weight:>4.0%}  {self.story[sentence.place]:<{width}}  "
                    f"{word} {share:.0%}"
                )
            blocks.append("\n".join(lines))
        steps = [
            f"{name}: {', '.join(str(x + 1) for x in places)}" for name, places in self._hops()
        ]
        if steps:
            blocks.append("Sentences used. " + "; ".join(steps))
        return "\n\n".join(blocks)

    def html(self) -> str:
        return as_page(self.question, self._repr_html_())

    def save(self, path: str | Path) -> None:
        if Path(path).suffix.lower() == ".svg":
            raise InputError(f"{path}: a story's explanation is a page; name it .html")
        write_text(Path(path).expanduser(), self.html())

    def _repr_html_(self) -> str:
        return fragment([self.card()], with_key=False)

    def card(self, *notes: str) -> str:
        tables = "".join(_table(title, turn) for title, turn in self._turns())
        last = self.answer.attention[-1] if self.answer.attention else ()
        places = {*_mattering(last), *([self.answer.span.place] if self.answer.span else [])}
        lines = "".join(f"<li>{x + 1}. {self._marked(x)}</li>" for x in sorted(places))
        first = f'<div class="matter"><h3>The sentences that matter</h3><ul>{lines}</ul></div>'
        return as_card(self.question, self.answer, f"{first}<div>{tables}</div>", notes)

    def _marked(self, place: int) -> str:
        """A sentence as HTML, with the answer marked if it stands there."""
        sentence, span = self.story[place], self.answer.span
        if span is None or span.place != place:
            return text(sentence)
        start, end = span.start_in_sentence, span.end_in_sentence
        before, marked, after = map(text, (sentence[:start], sentence[start:end], sentence[end:]))
        return f"{before}<mark>{marked}</mark>{after}"

    def _hops(self) -> Iterator[tuple[str, list[int]]]:
        """Each step that drew on any sentence, with those sentences' places."""
        for number, hop in enumerate(self.answer.hops, 1):
            if hop:
                name = "Last step" if number == len(self.answer.hops) else f"Step {number}"
                yield name, [place for place, _ in hop]

    def _turns(self) -> Iterator[tuple[str, Sequence[SentenceWeight]]]:
        turns = self.answer.attention
        return zip(
            _TURNS if len(turns) > 1 else ["How much each sentence counted"], turns, strict=False
        )


def _mattering(turn: Sequence[SentenceWeight]) -> list[int]:
    least = _MATTERS * max((sentence.weight for sentence in turn), default=0)
    return [sentence.place for sentence in turn if sentence.weight > least]


def _table(title: str, turn: Sequence[SentenceWeight]) -> str:
    mattering = _mattering(turn)
    rows = "".join(_row(sentence, sentence.place in mattering) for sentence in turn)
    return (
        f'<h3>{title}</h3><div class="rows" tabindex="0" role="group" aria-label="{title}">'
        f'<table class="story">{rows}</table></div>'
    )


def _row(sentence: SentenceWeight, matters: bool) -> str:
    ink = 1 if matters else 0.2
    words = " ".join(
        f'<span title="{share:.0%}" style="background:rgba(255,184,0,{share * ink:.2f})">'
        f"{text(word)}</span>"
        for word, share in sentence.words
    )
    return (
        f'<tr class="{"lit" if matters else ""}"><th>{sentence.place + 1}</th>'
        f"<td>{sentence.weight:.0%}</td><td>{words}</td></tr>"
    )

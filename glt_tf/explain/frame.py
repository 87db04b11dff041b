"""What surrounds any explanation: the page, and the dialogue at the top of each card."""

import functools
from collections.abc import Iterable
from pathlib import Path

from glt_tf.core.answer import Answer, headline
from glt_tf.explain import svg
from glt_tf.explain.svg import text

_ASSETS = Path(__file__).parent / "assets"


def as_card(question: str, answer: Answer, reasoning: str = "", notes: Iterable[str] = ()) -> str:
    """The part of a page that is about one question. `reasoning` is HTML, and `notes` are text."""
    notes = [*notes, *(f'Read "{typed}" as "{meant}"' for typed, meant in answer.corrections)]
    if answer.left_out:
        notes.append(f"Left out unknown words: {', '.join(answer.left_out)}")
    sure = "" if answer.confidence is None else f" {answer.confidence:.1%} confident"
    parts = [
        f'<header><h2>{text(question)}</h2><p class="answer">',
        f"<strong>{text(headline(answer))}</strong>{sure}</p></header>",
    ]
    for asked, reply in answer.exchanges:
        parts.append(f'<p class="exchange">{text(asked)} <b>{text(reply)}</b></p>')
    parts += [f'<p class="note">{text(note)}</p>' for note in (*notes, *answer.warnings)]
    if reasoning:
        parts.append(f'<div class="halves">{reasoning}</div>')
    return f'<section class="card">{"".join(parts)}</section>'


def as_page(title: str, body: str) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>{text(title)}</title><link rel="icon" href="data:,"></head>'
        f'<body style="margin:0;background:#f4f5f8">{body}</body></html>\n'
    )


def fragment(
    cards: Iterable[str], heading: str = "", with_key: bool = True, added: Iterable[str] = ()
) -> str:
    """The key has the built-in modules, and those `added`."""
    title = f"<h1>{text(heading)}</h1>" if heading else ""
    styles = map(svg.style_of, dict.fromkeys([*svg.MODULE_STYLES, *added]))
    key = "".join(
        f'<li><b style="color:{color};background:{tint}">{text(name)}</b> {meaning}</li>'
        for name, color, tint, meaning in styles
    )
    key = f'<ul class="key"><li>Hover, tap or tab to a node to see its objects.</li>{key}</ul>'
    body = title + "".join(cards) + (key if with_key else "")
    style, script = _asset("page.css"), _asset("page.js")
    return f'<div class="glt"><style>{style}</style>{body}<script>{script}</script></div>'


@functools.cache
def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")

"""What surrounds any explanation: the page, and the dialogue at the top of each card."""

import functools
from collections.abc import Iterable
from pathlib import Path

from glt_tf.core.answer import Answer
from glt_tf.core.files import atomic_path
from glt_tf.explain import svg
from glt_tf.explain.svg import text

_ASSETS = Path(__file__).parent / "assets"


def notes_on(answer: Answer) -> tuple[str, ...]:
    notes = [f'Read "{typed}" as "{meant}"' for typed, meant in answer.corrections]
    if answer.left_out:
        notes.append(f"Left out unknown words: {', '.join(answer.left_out)}")
    return (*notes, *answer.warnings)


def header(
    question: str,
    response: str,
    confidence: float | None,
    exchanges: Iterable[tuple[str, str]],
    notes: Iterable[str],
) -> str:
    sure = "" if confidence is None else f" {confidence:.1%} confident"
    lines = [f'<p class="exchange">{text(a)} <b>{text(reply)}</b></p>' for a, reply in exchanges]
    lines += [f'<p class="note">{text(note)}</p>' for note in notes]
    return (
        f'<header><h2>{text(question)}</h2><p class="answer"><strong>{text(response)}</strong>'
        f"{sure}</p></header>{''.join(lines)}"
    )


def as_page(title: str, body: str) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>{text(title)}</title><link rel="icon" href="data:,"></head>'
        f'<body style="margin:0;background:#f4f5f8">{body}</body></html>\n'
    )


def write_text(path: Path, content: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(content, encoding="utf-8")


def fragment(
    cards: Iterable[str], heading: str = "", with_key: bool = True, added: Iterable[str] = ()
) -> str:
    """The key has the built-in modules, and those `added`."""
    title = f"<h1>{text(heading)}</h1>" if heading else ""
    key = "".join(
        f'<li><b style="color:{color};background:{tint}">{text(name)}</b> {meaning}</li>'
        for name, color, tint, meaning in map(
            svg.style_of, dict.fromkeys([*svg.MODULE_STYLES, *added])
        )
    )
    key = f'<ul class="key"><li>Hover, tap or tab to a node to see its objects.</li>{key}</ul>'
    return (
        f'<div class="glt"><style>{_asset("page.css")}</style>'
        f"{title}{''.join(cards)}"
        f"{key * with_key}<script>{_asset('page.js')}</script></div>"
    )


@functools.cache
def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")

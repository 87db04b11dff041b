"""An answer's reasoning as a self-contained HTML page, or as SVG."""

import dataclasses
import functools
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from glt_tf.answer import Answer
from glt_tf.data.objects import Objects
from glt_tf.errors import InputError
from glt_tf.explain import scene_view, svg
from glt_tf.explain.layout import lay_out
from glt_tf.explain.svg import text
from glt_tf.explain.tree import Node
from glt_tf.files import atomic_path

_ASSETS = Path(__file__).parent / "assets"
_HEADING_HEIGHT = 64  # in the SVG


@dataclasses.dataclass(frozen=True, eq=False)
class Explanation:
    """A notebook shows it inline.

    Attributes:
        question: As it was asked.
        answer: The model's.
        confidence: The model's probability for it.
        tree: The most likely tree.
        scene: The objects.
        picture: What they were found in. uint8 [height, width, 3]
        notes: Shown under the answer.
    """

    question: str
    answer: str
    confidence: float
    tree: Node
    scene: Objects
    picture: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, question: str, answer: Answer, scene: Objects, picture: np.ndarray | None = None
    ) -> "Explanation":
        """`answer` must have its tree."""
        if answer.answer is None or answer.confidence is None or answer.tree is None:
            raise InputError(answer.error or "the answer has no tree")
        unknown = ", ".join(answer.unknown_words)
        notes = (f"Left out unknown words: {unknown}",) if unknown else ()
        return cls(question, answer.answer, answer.confidence, answer.tree, scene, picture, notes)

    def html(self) -> str:
        """A whole page. Hovering, tapping or focusing a node lights its objects."""
        return make_page(self.question, [self.card()])

    def svg(self) -> str:
        """A still figure, in which each node lists its objects."""
        placed = lay_out(self.question, self.tree)
        width = max(scene_view.WIDTH + 16 + placed.width, 9 * len(self.question)) + 24
        height = max(scene_view.HEIGHT, placed.height + 8)
        lines = (self.question, f"Answer: {self.answer} ({self.confidence:.1%})")
        heading = "".join(
            f'<text x="12" y="{24 * row}" font-size="16" font-weight="{200 + 200 * row}" '
            f'fill="{svg.INK}">{text(line)}</text>'
            for row, line in enumerate(lines, 1)
        )
        size = f"{width:.0f} {height + _HEADING_HEIGHT + 12:.0f}"
        tree_top = _HEADING_HEIGHT + (height - placed.height - 8) / 2
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size}" width="{width:.0f}" '
            f'font-family="{svg.FONT}"><rect width="100%" height="100%" fill="#fff"/>{heading}'
            f'<svg x="12" y="{_HEADING_HEIGHT}" width="{scene_view.WIDTH}" '
            f'height="{scene_view.HEIGHT}">{self._scene()}</svg>'
            f'<g transform="translate({scene_view.WIDTH + 28} {tree_top:.0f})">'
            f"{svg.draw_tree(placed, with_objects=True)}</g></svg>\n"
        )

    def save(self, path: str | Path) -> None:
        """Writes SVG if the name ends in .svg, and else HTML."""
        path = Path(path).expanduser()
        write_text(path, self.svg() if path.suffix.lower() == ".svg" else self.html())

    def card(self) -> str:
        """The part of a page that is about this question."""
        placed = lay_out(self.question, self.tree)
        notes = "".join(f'<p class="note">{text(note)}</p>' for note in self.notes)
        objects = "".join(
            f"<li><b>{index}</b> {text(label)} <span></span></li>"
            for index, label in enumerate(self._labels)
        )
        return (
            f'<section class="card"><header><h2>{text(self.question)}</h2>'
            f'<p class="answer"><strong>{text(self.answer)}</strong> '
            f"{self.confidence:.1%} confident</p></header>{notes}"
            f'<div class="halves"><div class="scene">'
            f'<svg viewBox="0 0 {scene_view.WIDTH} {scene_view.HEIGHT}" role="img" '
            f'aria-label="The scene">{self._scene()}</svg><ul>{objects}</ul></div>'
            f'<div class="reasoning"><div class="tree"><svg viewBox="0 0 {placed.width:.0f} '
            f'{placed.height:.0f}" style="--width:{placed.width:.0f}px">{svg.draw_tree(placed)}'
            '</svg></div><p class="status" aria-live="polite"><q></q> <span></span></p>'
            "</div></div></section>"
        )

    def _repr_html_(self) -> str:
        """Styles and script are scoped to the fragment, so the notebook's own stay as they are."""
        return _fragment([self.card()])

    @property
    def _labels(self) -> list[str]:
        return [self.scene.label(index) for index in range(self.scene.count)]

    def _scene(self) -> str:
        view = scene_view.view_scene(self.scene, self.picture)
        return svg.draw_scene(view, self._labels, self.tree.denotation)


def make_page(title: str, cards: Iterable[str], heading: str = "") -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>{text(title)}</title><link rel="icon" href="data:,"></head>'
        f'<body style="margin:0;background:#f4f5f8">{_fragment(cards, heading)}</body></html>\n'
    )


def write_text(path: Path, content: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(content, encoding="utf-8")


def _fragment(cards: Iterable[str], heading: str = "") -> str:
    title = f"<h1>{text(heading)}</h1>" if heading else ""
    key = "".join(
        f'<li><b style="color:{color};background:{tint}">{name}</b> {meaning}</li>'
        for name, color, tint, meaning in svg.MODULE_STYLES.values()
    )
    return (
        f'<div class="glt"><style>{_asset("page.css")}</style>'
        f"{title}{''.join(cards)}"
        f'<ul class="key"><li>Hover, tap or tab to a node to see its objects.</li>{key}</ul>'
        f"<script>{_asset('page.js')}</script></div>"
    )


@functools.cache
def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")

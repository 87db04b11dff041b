"""An answer's reasoning as a self-contained HTML page, or as SVG."""

import dataclasses
import functools
import re
from pathlib import Path

import numpy as np

from glt_tf.core.answer import Answer, headline
from glt_tf.core.errors import InputError
from glt_tf.core.files import write_text
from glt_tf.core.tree import QUESTION, WORD
from glt_tf.data.objects import Objects
from glt_tf.data.request import Story
from glt_tf.explain import scene_view, svg
from glt_tf.explain.attention import StoryExplanation
from glt_tf.explain.edges import followed
from glt_tf.explain.frame import as_card, as_page, fragment
from glt_tf.explain.layout import TreeLayout, lay_out
from glt_tf.explain.object_table import object_table
from glt_tf.explain.svg import Followed, text

_HEADING_HEIGHT = 64  # in the SVG
_ZOOM = (
    '<div class="zoom"><button type="button" value="1.6" aria-label="Zoom in">+</button>'
    '<button type="button" value="0.625" aria-label="Zoom out">&minus;</button>'
    '<button type="button" value="0">Show all</button></div>'
)


class Explanation:
    """A notebook shows it inline.

    Attributes:
        question: As it was asked.
        answer: The model's, or its question back, or what it could not find.
        confidence: The model's probability for an answer.
        tree: The most likely tree.
        scene: The objects.
        picture: What they were found in. uint8 [height, width, 3]
    """

    def __init__(
        self, question: str, response: Answer, scene: Objects, picture: np.ndarray | None = None
    ) -> None:
        if response.tree is None:
            raise InputError(
                response.error or "the answer has no tree, which only a GLT in this process gives"
            )
        tree = response.tree
        if response.candidates:  # They are what is lit at first.
            lit = tuple(float(index in response.candidates) for index in range(scene.count))
            last = tuple(dataclasses.replace(node, denotation=lit) for node in tree.children[-1:])
            children = tree.children[:-1] + last if tree.module == QUESTION else tree.children
            tree = dataclasses.replace(tree, denotation=lit, children=children)
        self.question, self.tree, self._response = question, tree, response
        self.answer, self.confidence = headline(response), response.confidence
        self.picture, self.scene = scene.with_picture() if picture is None else (picture, scene)
        self._labels = {index: scene.label(index) for index in scene.shown(tree)}

    def html(self) -> str:
        """A whole page. Hovering, tapping or focusing a node lights its objects."""
        return as_page(self.question, self._repr_html_())

    def svg(self) -> str:
        """A still figure, in which each node lists its objects."""
        placed = self._layout()
        letters = max(len(self.question), len(self.answer))
        width = max(scene_view.WIDTH + 16 + placed.width, 9 * letters) + 24
        height = max(scene_view.HEIGHT, placed.height + 8)
        said = self.answer
        if self.confidence is not None:
            said = f"Answer: {self.answer} ({self.confidence:.1%})"
        replies = (reply for _, reply in self._response.exchanges)
        lines = (" \u2014 ".join([self.question, *replies]), said)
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
            + self._scene(
                f'x="12" y="{_HEADING_HEIGHT}" width="{scene_view.WIDTH}" '
                f'height="{scene_view.HEIGHT}"'
            )
            + f'<g transform="translate({scene_view.WIDTH + 28} {tree_top:.0f})">'
            f"{svg.draw_tree(placed, self._followed, with_objects=True)}</g></svg>\n"
        )

    def save(self, path: str | Path) -> None:
        """Writes SVG if the name ends in .svg, and else HTML."""
        path = Path(path).expanduser()
        if path.suffix.lower() in (".png", ".jpg", ".jpeg", ".pdf"):
            raise InputError(f"{path}: an explanation is a page or a figure; name it .html or .svg")
        write_text(path, self.svg() if path.suffix.lower() == ".svg" else self.html())

    def card(self, *notes: str) -> str:
        """The part of a page that is about this question."""
        placed = self._layout()
        halves = (
            f'<div class="reasoning"><div class="tree"><svg viewBox="0 0 {placed.width:.0f} '
            f'{placed.height:.0f}" style="--width:{placed.width:.0f}px">'
            f"{svg.draw_tree(placed, self._followed)}</svg></div>"
            '<p class="status"><q></q> <span></span></p></div>'
        )
        if self.scene.size:
            table = object_table(
                dict(enumerate(self._view.facts))
                or {i: {"object": x} for i, x in self._labels.items()}
            )
            if self._view.is_table:
                halves = table + halves
            else:
                drawing = self._scene('aria-hidden="true"')
                halves = (
                    '<div class="scene"><div class="viewport" tabindex="0" role="img" '
                    f'aria-label="The scene">{drawing}</div>{_ZOOM}</div>{halves}{table}'
                )
        return as_card(self.question, self._response, halves, notes)

    def _repr_html_(self) -> str:
        """Styles and script are scoped to the fragment, so the notebook's own stay as they are."""
        used = [node.module for node in self.tree.walk() if node.module not in (WORD, QUESTION)]
        return fragment([self.card()], with_key=bool(self.scene.size), added=used)

    def _layout(self) -> TreeLayout:
        question = self.question
        for typed, meant in self._response.corrections:
            question = re.sub(rf"\b{typed}\b", meant, question, flags=re.IGNORECASE)
        return lay_out(question, self.tree)

    @functools.cached_property
    def _view(self) -> scene_view.SceneView:
        return scene_view.view_scene(self.scene, self.picture)

    @functools.cached_property
    def _followed(self) -> Followed:
        offered = self.tree.denotation if self._response.candidates else None  # by no edge
        return {
            node: [] if node.denotation is offered else followed(node, self._view)
            for node in self.tree.walk()
        }

    def _scene(self, attributes: str) -> str:
        if not self.scene.size:
            return ""
        size = (f"{self._view.scale * x:.0f}" for x in (scene_view.WIDTH, scene_view.HEIGHT))
        drawing = svg.draw_scene(self._view, self._labels, self.tree, self._followed)
        return f'<svg viewBox="0 0 {" ".join(size)}" {attributes}>{drawing}</svg>'


def explanation_of(
    question: str, answer: Answer, about: Objects | Story, picture: np.ndarray | None = None
) -> Explanation | StoryExplanation:
    if isinstance(about, Story):
        return StoryExplanation(question, about, answer)
    return Explanation(question, answer, about, picture)


def card_of(
    question: str, answer: Answer, about: Objects | Story, picture: np.ndarray | None = None
) -> str:
    """The explanation as a part of a page, or for a model that has none, the response alone."""
    if answer.tree or answer.attention:
        return explanation_of(question, answer, about, picture).card()
    return as_card(question, answer)


def text_of(question: str, answer: Answer, about: Objects | Story) -> str:
    """The reasoning for a terminal. A tree is followed by a key to the objects."""
    if isinstance(about, Story):
        return StoryExplanation(question, about, answer).text()
    if not answer.tree:
        return ""
    if about.declined:
        return ""
    if not about.size:
        return answer.tree.draw(with_objects=False)
    key = "".join(f"\n  {index}: {about.label(index)}" for index in about.shown(answer.tree))
    if not about.count:
        return f"{answer.tree.draw()}\n\nThe scene has no objects."
    return answer.tree.draw() + (key and f"\n\nObjects{key}")

"""What a chart is made from, and the root that it gives."""

import dataclasses
from typing import Any, NamedTuple

import tensorflow as tf

from glt_tf.chart.parser import Parser
from glt_tf.chart.plans import Plan
from glt_tf.chart.regularizers import Regularizers
from glt_tf.chart.spans import each
from glt_tf.layers.base import Part, named_by
from glt_tf.layers.composition import Composition
from glt_tf.layers.grounding import Grounding
from glt_tf.layers.module_mixture import ModuleMixture


class Parts(NamedTuple):
    """The layers that a chart calls. Without objects there is only the composition."""

    composition: Composition
    grounding: Grounding | None = None
    mixture: ModuleMixture | None = None
    modules: tuple[Part | None, ...] = ()  # VISUAL, or None if it is left out; then any added


class Scene(NamedTuple):
    """What the parts see of a batch of scenes. Each tensor is [batch, ...]."""

    present: tf.Tensor  # False for padding. [batch, objects]
    arguments: dict[str, dict[str, Any]]  # by a part's name: `objects`, and what else it takes


class Root(NamedTuple):
    """The widest span of the latest sentence."""

    vector: tf.Tensor  # [batch, H]
    denotations: tf.Tensor  # [batch, 3, objects]: its own, its left child's, its right child's
    traits: dict[str, tf.Tensor]  # each [batch, size]
    penalty: tf.Tensor  # [batch]: the regularisers' losses, or a parser's surprise, so far


@dataclasses.dataclass(frozen=True)
class Chart:
    """What `loop` needs to fill the charts for one batch of scenes.

    Attributes:
        parts: The layers.
        words: Each token's vector. [tokens, H]
        scene: The objects.
        for_head: What the head may name of the objects.
        folded: Each part's `folded_weights`, by its name. Any that is missing is made in the loop.
        static: Whether to keep every shape static, as XLA needs.
        regularizers: For training.
        seed: The noise's seed. [2]
        focus: For each token, the one object that it denotes, or -1 to leave it to the model.
        training: Passed on to the layers.
        plan: Room for a static chart's spans. Without one, every sentence is padded alike.
        boundaries: The split prior's chance for each row of `words`, if a loss on trees is on.
        parser: With one, only the tree that it proposes is built. That is for answering alone.
    """

    parts: Parts
    words: tf.Tensor
    scene: Scene
    for_head: dict[str, Any]
    folded: dict[str, dict[str, tf.Tensor]]
    static: bool = False
    regularizers: Regularizers = Regularizers()
    seed: tf.Tensor = (0, 0)
    focus: tf.Tensor | None = None
    training: bool | None = None
    plan: Plan | None = None
    boundaries: tf.Tensor | None = None
    parser: Parser | None = None

    @classmethod
    def over_leaves(
        cls,
        parts: Parts,
        vectors: tf.Tensor,
        is_leaf: tf.Tensor,
        features: dict,
        weights: tf.Tensor,
    ) -> tuple["Chart", tf.Tensor]:
        """A chart and its tokens, for leaves that a reader has made.

        Args:
            parts: The layers.
            vectors: Each leaf's. [batch, leaves, H]
            is_leaf: False for padding. [batch, leaves]
            features: What the parts may name of the leaves and the scene.
            weights: Above 0 for each object. [batch, objects]
        """
        objects, offered = weights[..., None], {"features": features, "present": weights > 0}
        seeing = [part for part in (parts.grounding, *parts.modules) if part]
        arguments = {
            part.name: {"objects": objects, **offered}
            | {"prepared": part.per_scene(objects, **named_by(part.per_scene, offered))}
            for part in seeing
        }
        folded = {part.name: part.folded_weights() for part in (parts.composition, *seeing)}
        table = tf.pad(tf.reshape(vectors, [-1, vectors.shape[2]]), [[1, 0], [0, 0]])
        rows = tf.reshape(tf.range(tf.size(is_leaf)) + 1, tf.shape(is_leaf))
        tokens = tf.ensure_shape(tf.where(is_leaf, rows, 0), [None, None])[:, None]
        return cls(parts, table, Scene(weights > 0, arguments), {}, folded), tokens

    def cast(self, dtype: str) -> "Chart":
        """With the floats that its parts get in `dtype`."""
        words, scene, folded = each(
            lambda x: tf.cast(x, dtype) if x.dtype.is_floating else x,
            (self.words, self.scene, self.folded),
        )
        return dataclasses.replace(self, words=words, scene=scene, folded=folded)

    def start(self, tokens: tf.Tensor) -> Root:
        """What comes before the first sentence: zeros."""
        first = tokens[:, 0, :1]
        words = tf.gather(self.words, first)
        sets = tf.stack([tf.cast(self.scene.present, words.dtype)] * 3, axis=1)
        traits = each(lambda x: x[:, 0], self.word_traits(words, first))
        return each(tf.zeros_like, Root(words[:, 0], sets, traits, tf.cast(first[:, 0], "float32")))

    def word_traits(self, words: tf.Tensor, tokens: tf.Tensor) -> dict[str, tf.Tensor]:
        if (grounding := self.parts.grounding) is None:
            return {}
        offered = self.arguments(grounding, self.scene) | {"tokens": tokens}
        return grounding.word_traits(words, **named_by(grounding.word_traits, offered))

    def arguments(self, part: Part, scene: Scene | None = None) -> dict[str, Any]:
        """What a part may name, of its own weights and of `scene`."""
        seen = scene.arguments[part.name] if scene else {}
        folded = self.folded.get(part.name) or part.folded_weights()
        return seen | {"prepared": folded | seen.get("prepared", {})}

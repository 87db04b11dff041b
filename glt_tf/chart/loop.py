"""The chart for a batch of questions: a `Recurrence` for each of their sentences in turn."""

import dataclasses
from typing import Any, NamedTuple

import tensorflow as tf

from glt_tf.chart import noise
from glt_tf.chart.plans import Plan
from glt_tf.chart.recurrence import Recurrence, Root, Scene, Trace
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


@dataclasses.dataclass(frozen=True)
class Chart:
    """Fills charts for one batch of scenes.

    Attributes:
        parts: The layers.
        words: Each token's vector. [tokens, H]
        scene: The objects.
        folded: Each part's `folded_weights`, by its name. Any that is missing is made in the loop.
        static: Whether to keep every shape static, as XLA needs.
        regularizers: For training.
        seed: The noise's seed. [2]
        focus: For each token, the one object that it denotes, or -1 to leave it to the model.
        training: Passed on to the layers.
        plan: Room for a static chart's spans. Without one, every sentence is padded alike.
        boundaries: The split prior's chance for each row of `words`, if a loss on trees is on.
    """

    parts: Parts
    words: tf.Tensor
    scene: Scene
    folded: dict[str, dict[str, tf.Tensor]]
    static: bool = False
    regularizers: Regularizers = Regularizers()
    seed: tf.Tensor = (0, 0)
    focus: tf.Tensor | None = None
    training: bool | None = None
    plan: Plan | None = None
    boundaries: tf.Tensor | None = None

    def question(self, tokens: tf.Tensor) -> Root:
        """The last sentence's root. `tokens` is [batch, sentences, words], and 0 pads."""
        return self._read(tokens, ())[0]

    def trace(self, tokens: tf.Tensor) -> tuple[Root, Trace]:
        """As `question`, with every span too. The trace has a sentence axis after the batch's."""
        empty = (tf.TensorArray(tf.float32, tf.shape(tokens)[1]) for _ in Trace._fields)
        root, arrays = self._read(tokens, Trace(*empty))
        return root, each(lambda array: tf.transpose(array.stack(), [1, 0, 2, 3, 4]), arrays)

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

    def _read(self, tokens: tf.Tensor, arrays: Any) -> tuple[Root, Any]:
        def read(index: tf.Tensor, root: Root, arrays: Any) -> tuple:
            has_previous = tf.reduce_any(tokens[:, :index] != 0, axis=[1, 2])
            focus = None if self.focus is None else self.focus[:, index]
            chart = dataclasses.replace(self, seed=noise.fork(self.seed, index), focus=focus)
            room = self.plan.spans[index] if self.plan else ()
            recurrence = Recurrence(chart, tokens[:, index], bool(arrays), room)
            root, trace = recurrence.run(root, has_previous)
            return index + 1, root, each(lambda array, x: array.write(index, x), arrays, trace)

        state = 0, self.start(tokens), arrays
        if not self.static:
            return tf.while_loop(lambda index, *_: index < tf.shape(tokens)[1], read, state)[1:]
        for _ in range(tokens.shape[1]):
            state = read(*state)
        return state[1:]

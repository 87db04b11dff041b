"""Grounded Latent Trees (Bogin, Subramanian, Gardner and Berant, TACL 2021) as a Keras model."""

import dataclasses
import inspect
import logging
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from glt_tf.chart.chart import Chart, Parts, Root, Scene
from glt_tf.chart.kernel.inputs import Variant
from glt_tf.chart.loop import last_root, root_and_trace
from glt_tf.chart.recurrence import Trace
from glt_tf.core.errors import InputError
from glt_tf.core.registry import Registry
from glt_tf.layers import composition_registry, grounding_registry, head_registry, module_registry
from glt_tf.layers.base import Part, call_part, computing_in, is_replaced, named_by
from glt_tf.layers.composition import Composition
from glt_tf.layers.grounding import Grounding
from glt_tf.layers.module_mixture import ModuleMixture
from glt_tf.layers.modules.base import DenotationModule
from glt_tf.layers.object_encoder import ObjectEncoder
from glt_tf.layers.scene_context import SceneContext
from glt_tf.layers.self_attention import SelfAttention, positions
from glt_tf.layers.span_lstm import GivenSpans, SpanLSTM
from glt_tf.layers.split_prior import SplitPrior
from glt_tf.layers.width_norm import EPSILON
from glt_tf.models.base import BaseModel
from glt_tf.models.config import BOX_ORIGIN, CONTEXT_HEADS, GLTConfig
from glt_tf.models.shortcut import Shortcut

_log = logging.getLogger(__name__)


@keras.saving.register_keras_serializable(package="glt_tf")
class GLT(BaseModel):
    """Answers a question about a scene through a differentiable CKY chart.

    Args:
        config: The architecture, with the names of its parts.
        vocabulary_size: The number of token ids, padding included.
        num_answers: The number of logits.
        object_size: The length of an object's features and box together. With 0 the model is
            ungrounded, and answers from the root's vector alone.

    Call arguments:
        inputs: A tuple of
            tokens: int32 [batch, sentences, words]. 0 pads each sentence at its end.
            objects: float32 [batch, objects, object_size].
            num_objects: int32 [batch].

    Returns:
        Logits. [batch, answers]
    """

    shortcut: Shortcut | None = None

    def __init__(
        self,
        config: GLTConfig,
        vocabulary_size: int,
        num_answers: int,
        object_size: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(config, vocabulary_size, num_answers, **kwargs)
        self.object_size = object_size
        hidden, grounded = config.hidden_size, object_size > 0
        if not grounded and (config.added_modules or config.grounding != "glt"):
            raise InputError("modules and groundings need objects, and this model has none")
        if config.box_scale and object_size < len(BOX_ORIGIN):
            raise InputError("box_scale needs objects that end in a box")
        self.variant = Variant(
            grounded, config.visual_anchor == "left", config.span_encoder == "bilstm"
        )

        def make(
            registry: Registry, chosen: str, base: type[Part], name: str, **options: Any
        ) -> Any:
            kind = registry[chosen]
            if not (isinstance(kind, type) and issubclass(kind, base)):
                raise InputError(f"the {registry.kind} {chosen} must subclass {base.__name__}")
            part = kind.for_model(config, num_answers, name, **named_by(kind.for_model, options))
            part.name = name
            return part

        # A checkpoint holds the weights in the order in which their layers are made here.
        self.embedding = keras.layers.Embedding(
            vocabulary_size, hidden, keras.initializers.RandomNormal(stddev=0.3), name="embedding"
        )
        self.word_norm = keras.layers.LayerNormalization(epsilon=EPSILON, name="word_norm")
        if grounded:
            self.object_encoder = ObjectEncoder(
                hidden, config.attention_heads, name="object_encoder"
            )
            self.grounding = make(grounding_registry, config.grounding, Grounding, "grounding")
        if self.variant.given_spans:
            self.composition = GivenSpans.for_model(config, num_answers, "composition")
        else:
            self.composition = make(
                composition_registry, config.composition, Composition, "composition"
            )
        if grounded:
            self.mixture = ModuleMixture(modules=config.modules, name="mixture")
            self.visual = make(module_registry, "VISUAL", DenotationModule, "visual")
        self.head = make(head_registry, config.head, Part, "head", use_objects=grounded)
        if config.contextual_inputs:
            self.context = SelfAttention(CONTEXT_HEADS, name="context")
        if self.variant.given_spans:
            self.span_lstm = SpanLSTM(name="span_lstm")
        if config.scene_context and grounded:
            self.scene_context = SceneContext(hidden, config.position_size, name="scene_context")
        for name in config.added_modules:  # Keras stores their weights under these attributes.
            key = f"added_{name}"
            setattr(self, key, make(module_registry, name, DenotationModule, key))
        if config.has_split_prior:
            self.split_prior = SplitPrior(vocabulary_size, name="split_prior")
        self.build()

    def build(self, input_shape: Any = None) -> None:
        if self.built:
            return
        ranks = {"word_norm": 2, "head": 2, "composition": 4}
        for layer in filter(_builds_from_one_shape, self.layers):
            is_encoder = isinstance(layer, ObjectEncoder | SceneContext)
            size = self.object_size if is_encoder else self.config.hidden_size
            layer.build((*[None] * (ranks.get(layer.name, 3) - 1), size))
        if self.config.has_own_parts:
            self._try_parts()

    def _try_parts(self) -> None:
        """Makes the weights that wait for a first call, and finds two silent mistakes."""
        tokens, count = tf.ones([1, 1, 3], tf.int32), tf.constant([2])
        objects = tf.random.stateless_uniform([1, 6, self.object_size], (0, 0))
        alone, padded = (
            self.logits_and_penalty(tokens, scene, count)[0] for scene in (objects[:, :2], objects)
        )
        if alone.shape != (1, self.num_answers):
            raise InputError(f"{type(self.head).__name__} must return [batch, {self.num_answers}]")
        if tf.executing_eagerly() and not np.allclose(alone, padded, 1e-4, 1e-4):
            _log.warning("a part sees padded objects, so rows affect each other; use `present`")

    @property
    def parts(self) -> Parts:
        if not self.variant.grounded:
            return Parts(self.composition)
        visual = self.visual if "VISUAL" in self.config.modules else None
        added = (getattr(self, f"added_{name}") for name in self.config.added_modules)
        return Parts(self.composition, self.grounding, self.mixture, (visual, *added))

    @property
    def is_standard(self) -> bool:
        """Whether a chart over its vocabulary is all that reads the words."""
        return not (self.config.encodes_text or is_replaced(self, "call"))

    @property
    def text_weights(self) -> list[keras.Variable]:
        """Those that decide the trees."""
        return [*self.embedding.weights, *self.word_norm.weights, *self.composition.weights]

    def save_own_variables(self, store: Any) -> None:
        super().save_own_variables(store)
        for name, array in (self.shortcut.arrays() if self.shortcut else {}).items():
            store[name] = array

    def load_own_variables(self, store: Any) -> None:
        stored = {name: store[name] for name in store.keys()}  # noqa: SIM118  # It is no dict.
        self.shortcut = Shortcut.from_arrays(stored)
        super().load_own_variables({name: x for name, x in stored.items() if name.isdecimal()})

    def call(
        self, inputs: tuple[tf.Tensor, tf.Tensor, tf.Tensor], training: bool | None = None
    ) -> tf.Tensor:
        return self.logits_and_penalty(*inputs, training=training)[0]

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, int]:
        return (input_shape[0][0], self.num_answers)

    def logits_and_penalty(
        self,
        tokens: tf.Tensor,
        objects: tf.Tensor,
        num_objects: tf.Tensor,
        chart_dtype: str = "float32",
        **options: Any,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The logits, and the regularisers' losses [batch]. `options` are fields of `Chart`."""
        chart, rows = self._prepare(tokens, objects, num_objects, **options)
        with computing_in(chart_dtype, chart.parts):
            root = last_root(chart.cast(chart_dtype), rows)
        return self.score_answers(root, chart), root.penalty

    def probe(
        self, tokens: tf.Tensor, objects: tf.Tensor, num_objects: tf.Tensor, focus: tf.Tensor | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The logits and the root's denotation [batch, objects]. `Chart` describes `focus`."""
        chart, rows = self._prepare(tokens, objects, num_objects, focus=focus)
        root = last_root(chart, rows)
        return self.score_answers(root, chart), root.denotations[:, 0]

    def explain(
        self,
        tokens: tf.Tensor,
        objects: tf.Tensor,
        num_objects: tf.Tensor,
        focus: tf.Tensor | None = None,
    ) -> tuple[tf.Tensor, Trace]:
        """The logits, and every span's split weights, module weights and denotation."""
        chart, rows = self._prepare(tokens, objects, num_objects, focus=focus)
        root, trace = root_and_trace(chart, rows)
        return self.score_answers(root, chart), trace

    def chart(self, words: tf.Tensor, objects: tf.Tensor, num_objects: tf.Tensor) -> Chart:
        """A chart for these scenes. `words` comes from `word_table` or `word_vectors`."""
        present = tf.sequence_mask(num_objects, tf.shape(objects)[1])
        features = tf.where(present[..., None], objects, 0.0)
        placed = unplaced = features
        if self.variant.grounded:
            placed, unplaced = self.object_vectors(objects, num_objects)

        def arguments(part: Part, seen: tf.Tensor) -> dict[str, Any]:
            offered = {"features": features, "present": present}
            prepared = part.per_scene(seen, **named_by(part.per_scene, offered))
            return offered | {"objects": seen, "prepared": prepared}

        composition, grounding, _, modules = self.parts
        by_part = {module.name: arguments(module, placed) for module in filter(None, modules)}
        if grounding:
            by_part[grounding.name] = arguments(grounding, unplaced)
        folded = {
            x.name: x.folded_weights() for x in filter(None, (composition, grounding, *modules))
        }
        for_head = arguments(self.head, unplaced)
        return Chart(self.parts, words, Scene(present, by_part), for_head, folded)

    def score_answers(self, root: Root, chart: Chart) -> tf.Tensor:
        offered = root.traits | chart.for_head
        offered["prepared"] = self.head.folded_weights() | offered["prepared"]
        objects, given = offered.pop("objects"), named_by(self.head.call, offered)
        usual = root.vector, root.denotations, objects
        return call_part(self.head, *usual, training=chart.training, **given)

    def word_table(self, tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """A table of vectors [rows, H], and each token's row in it; row 0 is for padding.

        That is the vocabulary, unless an ablation gives each word, or span, a vector of its own.
        """
        table, hidden = self.word_vectors(), self.config.hidden_size
        if not self.config.encodes_text:
            return table, tokens
        sentences = tf.reshape(tokens, [-1, tf.shape(tokens)[2]])
        vectors, present = tf.gather(table, sentences), sentences != 0
        if self.config.contextual_inputs:
            places = positions(tf.range(tf.shape(sentences)[1]), hidden)
            vectors = self.context(vectors + places, present)
        if self.variant.given_spans:
            table, rows = self.span_lstm(vectors, present)
        else:
            table = tf.reshape(vectors, [-1, hidden])
            rows = tf.reshape(tf.range(tf.size(sentences)), tf.shape(sentences))
        rows = tf.reshape(tf.where(present, rows + 1, 0), tf.shape(tokens))
        return tf.pad(table, [[1, 0], [0, 0]]), tf.ensure_shape(rows, tokens.shape)

    def boundaries(self, tokens: tf.Tensor, rows: tf.Tensor, words: tf.Tensor) -> tf.Tensor:
        """The split prior's chance for each row of `words`. It and `rows` are `word_table`'s."""
        if not self.config.has_split_prior:
            return tf.fill(tf.shape(words)[:1], 0.5)
        if not self.config.encodes_text:
            return self.split_prior(tf.range(self.vocabulary_size))
        chances = self.split_prior(tokens) - 0.5
        return 0.5 + tf.math.unsorted_segment_mean(chances, rows, tf.shape(words)[0])

    def object_vectors(
        self, objects: tf.Tensor, num_objects: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The objects for VISUAL, and for words and the head. Each is [batch, objects, H]."""
        if scale := self.config.box_scale:
            features, boxes = tf.split(objects, [-1, len(BOX_ORIGIN)], axis=-1)
            objects = tf.concat([features, scale * (boxes - BOX_ORIGIN)], axis=-1)
        placed = unplaced = self.object_encoder(objects, num_objects)
        if hidden := self.config.position_size:
            shown = tf.range(self.object_size) < self.object_size - hidden
            unplaced = self.object_encoder(tf.where(shown, objects, 0.0), num_objects)
        if not self.config.scene_context:
            return placed, unplaced
        context = self.scene_context(objects, num_objects)
        return placed + context, unplaced + context

    def word_vectors(self) -> tf.Tensor:
        """[vocabulary, H]"""
        return self.word_norm(tf.convert_to_tensor(self.embedding.embeddings))

    def _prepare(
        self, tokens: tf.Tensor, objects: tf.Tensor, num_objects: tf.Tensor, **options: Any
    ) -> tuple[Chart, tf.Tensor]:
        """A chart with these `options`, and each token's row in its `words`."""
        words, rows = self.word_table(tf.cast(tokens, tf.int32))
        chart = self.chart(words, tf.cast(objects, tf.float32), num_objects)
        chart = dataclasses.replace(chart, **options)
        if chart.regularizers.weighs_trees:
            chart = dataclasses.replace(chart, boundaries=self.boundaries(tokens, rows, words))
        return chart, rows


def _builds_from_one_shape(layer: keras.layers.Layer) -> bool:
    has_build = type(layer).build is not keras.layers.Layer.build
    return has_build and len(inspect.signature(layer.build).parameters) == 1

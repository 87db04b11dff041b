"""Grounded Latent Trees (Bogin, Subramanian, Gardner and Berant, TACL 2021) as a Keras model."""

import dataclasses
from typing import Any

import keras
import tensorflow as tf

from glt_tf.chart import folding
from glt_tf.chart.inputs import ChartWeights, HeadWeights, Regularizers, Variant
from glt_tf.chart.loop import LoopChart, Root, Trace
from glt_tf.layers.answer_head import AnswerHead
from glt_tf.layers.composition import Composition
from glt_tf.layers.grounding import Grounding
from glt_tf.layers.module_mixture import ModuleMixture
from glt_tf.layers.object_encoder import ObjectEncoder
from glt_tf.layers.scene_context import SceneContext
from glt_tf.layers.self_attention import SelfAttention, positions
from glt_tf.layers.span_lstm import SpanLSTM
from glt_tf.layers.visual import Visual
from glt_tf.layers.width_norm import EPSILON
from glt_tf.models.config import CONTEXT_HEADS, GLTConfig


@keras.saving.register_keras_serializable(package="glt_tf")
class GLT(keras.Model):
    """Answers a question about a scene through a differentiable CKY chart.

    Args:
        config: The architecture.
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

    def __init__(
        self,
        config: GLTConfig,
        vocabulary_size: int,
        num_answers: int,
        object_size: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.config = config
        self.vocabulary_size = vocabulary_size
        self.num_answers = num_answers
        self.object_size = object_size
        # `call` has data-dependent shapes. `chart(static=True)` is the form for XLA.
        self.supports_jit = False
        hidden = config.hidden_size
        self.embedding = keras.layers.Embedding(
            vocabulary_size, hidden, keras.initializers.RandomNormal(stddev=0.3), name="embedding"
        )
        self.word_norm = keras.layers.LayerNormalization(epsilon=EPSILON, name="word_norm")
        grounded = object_size > 0
        self.variant = Variant(
            grounded, config.visual_anchor == "left", config.span_encoder == "bilstm"
        )
        # A checkpoint holds the weights in the order in which their layers are made here.
        if grounded:
            self.object_encoder = ObjectEncoder(
                hidden, config.attention_heads, name="object_encoder"
            )
            self.grounding = Grounding(name="grounding")
        self.composition = Composition(config.activation, config.norm_widths, name="composition")
        if grounded:
            self.mixture = ModuleMixture(modules=config.modules, name="mixture")
            self.visual = Visual(config.activation, self.variant.left_anchor, name="visual")
        self.head = AnswerHead(
            num_answers,
            config.head_size,
            config.head_activation,
            config.head_counts,
            grounded,
            name="head",
        )
        if config.contextual_inputs:
            self.context = SelfAttention(CONTEXT_HEADS, name="context")
        if self.variant.given_spans:
            self.span_lstm = SpanLSTM(name="span_lstm")
        if config.scene_context and grounded:
            self.scene_context = SceneContext(hidden, config.position_size, name="scene_context")
        self.build()

    def build(self, input_shape: Any = None) -> None:
        if self.built:
            return
        for layer in self.layers:
            is_encoder = isinstance(layer, ObjectEncoder | SceneContext)
            layer.build((1, self.object_size if is_encoder else self.config.hidden_size))

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor, tf.Tensor]) -> tf.Tensor:
        return self.logits_and_penalty(*inputs)[0]

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, int]:
        return (input_shape[0][0], self.num_answers)

    def logits_and_penalty(
        self, tokens: tf.Tensor, objects: tf.Tensor, num_objects: tf.Tensor, **options: Any
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The logits, and the weighted right-branching loss [batch]. `options` go to `chart`."""
        words, rows = self.word_table(tokens)
        weights = self.chart_weights(objects, num_objects, words)
        chart = self.chart(weights, num_objects, **options)
        root = chart.question(rows)
        penalty = chart.regularizers.right_branching * root.penalty
        return self._answer(root, weights), penalty

    def probe(
        self, tokens: tf.Tensor, objects: tf.Tensor, num_objects: tf.Tensor, focus: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The logits and the root's denotation [batch, objects]. `LoopChart` describes `focus`."""
        words, rows = self.word_table(tokens)
        weights = self.chart_weights(objects, num_objects, words)
        root = self.chart(weights, num_objects, focus=focus).question(rows)
        return self._answer(root, weights), root.denotations[:, 0]

    def explain(
        self,
        tokens: tf.Tensor,
        objects: tf.Tensor,
        num_objects: tf.Tensor,
        focus: tf.Tensor | None = None,
    ) -> tuple[tf.Tensor, Trace]:
        """The logits, and every span's split weights, module weights and denotation."""
        tokens, objects, num_objects = map(tf.convert_to_tensor, (tokens, objects, num_objects))
        words, rows = self.word_table(tokens)
        weights = self.chart_weights(objects, num_objects, words)
        root, trace = self.chart(weights, num_objects, focus=focus).trace(rows)
        return self._answer(root, weights), trace

    def chart(
        self,
        weights: ChartWeights,
        num_objects: tf.Tensor,
        *,
        static: bool = False,
        chart_dtype: str = "float32",
        regularizers: Regularizers = Regularizers(),
        seed: tf.Tensor = (0, 0),
        focus: tf.Tensor | None = None,
    ) -> LoopChart:
        """A chart that computes in `chart_dtype`. `LoopChart` describes the other options."""
        present = tf.sequence_mask(num_objects, tf.shape(weights.objects)[1], chart_dtype)
        narrow = ChartWeights(*(tf.cast(weight, chart_dtype) for weight in weights))
        return LoopChart(
            narrow,
            present[:, None],
            self.config.activation,
            static,
            regularizers,
            seed,
            self.variant,
            focus,
        )

    def chart_weights(
        self, objects: tf.Tensor, num_objects: tf.Tensor, words: tf.Tensor | None = None
    ) -> ChartWeights:
        """Everything that a chart needs for these scenes. `words` comes from `word_table`."""
        words = self.word_vectors() if words is None else words
        if not self.variant.grounded:
            return folding.fold_text(words, self.composition, tf.shape(num_objects)[0])
        placed, unplaced = self.object_vectors(objects, num_objects)
        layers = self.grounding, self.composition, self.mixture, self.visual
        return folding.fold(words, placed, *layers, unplaced)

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

    def object_vectors(
        self, objects: tf.Tensor, num_objects: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The objects for VISUAL, and for words and the head. Each is [batch, objects, H]."""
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

    def head_weights(self) -> HeadWeights:
        hidden, logits = self.head.hidden, self.head.logits
        variables = (hidden.kernel, hidden.bias, logits.kernel, logits.bias)
        return HeadWeights(*map(tf.convert_to_tensor, variables))

    def _answer(self, root: Root, weights: ChartWeights) -> tf.Tensor:
        objects = weights.objects[..., : self.config.hidden_size]
        return self.head(root.vector, root.denotations, objects)

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "config": dataclasses.asdict(self.config),
            "vocabulary_size": self.vocabulary_size,
            "num_answers": self.num_answers,
            "object_size": self.object_size,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "GLT":
        return cls(**{**config, "config": GLTConfig(**config["config"])})

"""The choices that shape a model. Importing this does not import TensorFlow."""

import dataclasses
import math
import pkgutil
from typing import Any, ClassVar

from glt_tf.core.errors import InputError
from glt_tf.core.registry import Registry
from glt_tf.layers import (
    MODULES,
    composition_registry,
    grounding_registry,
    head_registry,
    module_registry,
)

BACKENDS = ("auto", "kernel", "xla", "graph")
CONTEXT_HEADS = 4
# Left, top, right, bottom, width and height, in shares of the picture.
BOX_ORIGIN = (0.5, 0.5, 0.5, 0.5, 0.0, 0.0)


@dataclasses.dataclass(frozen=True)
class Config:
    """An architecture. A subclass's fields are its choices, and become `train`'s flags."""

    model: ClassVar[str]  # the Keras model, as "module:class"
    takes_objects: ClassVar[bool] = False
    begins_with_word_vectors: ClassVar[bool] = False

    @property
    def has_own_parts(self) -> bool:
        """Whether any part is not the paper's."""
        return False

    def model_class(self) -> Any:
        """It imports TensorFlow."""
        return pkgutil.resolve_name(self.model)


@dataclasses.dataclass(frozen=True)
class GLTConfig(Config):
    """The architecture.

    Attributes:
        hidden_size: H, the size of every span and object vector.
        activation: The chart's non-linearity, "relu" or "gelu".
        norm_widths: How many span widths have their own layer norm parameters.
        attention_heads: The object Transformer layer's heads; 0 leaves the layer out.
        head_size: The size of the answer head's hidden layer.
        head_activation: "gelu" or "tanh".
        head_counts: Whether the head sees the sizes of the root's and its children's denotations.
        position_size: How many of an object's last numbers only VISUAL sees.
        modules: The modules that may make a span's denotation: built-in or registered ones.
        visual_anchor: The child whose objects VISUAL relates the others to, "right" or "left".
        contextual_inputs: Whether a self-attention layer reads each sentence before the chart.
        span_encoder: "chart" composes a span's vector from its parts; "bilstm" reads its words.
        scene_context: Whether objects are compared with each other before the chart.
        asks_back: Whether the model asks which object is meant, unless told not to.
        composition: The registered part that composes a span's vector. "glt" is the paper's.
        grounding: Likewise, the one that gives a word its denotation.
        head: Likewise, the one that scores the answers.
        has_split_prior: Whether the model holds a split prior to learn. --split_prior turns it on.
        head_compares: Whether a head that counts also sees how the children's objects differ.
        visual_anchor_only: Whether VISUAL sees the objects of its anchor child alone.
        box_scale: Above 0, boxes are measured from the picture's centre and magnified by this.
    """

    model = "glt_tf.models.glt:GLT"
    takes_objects = True

    hidden_size: int = 64
    activation: str = "relu"
    norm_widths: int = 1
    attention_heads: int = 0
    head_size: int = 128
    head_activation: str = "gelu"
    head_counts: bool = True
    position_size: int = 0
    modules: tuple[str, ...] = MODULES
    visual_anchor: str = "right"
    contextual_inputs: bool = False
    span_encoder: str = "chart"
    scene_context: bool = False
    asks_back: bool = False
    composition: str = "glt"
    grounding: str = "glt"
    head: str = "glt"
    has_split_prior: bool = False
    head_compares: bool = False
    visual_anchor_only: bool = False
    box_scale: float = 0.0

    def __post_init__(self) -> None:
        chosen = [name.strip().upper() for name in self.modules]
        if not chosen:
            raise InputError(f"modules must be one or more of {', '.join(module_registry)}")
        for name in chosen:
            module_registry.require(name)
        ordered = dict.fromkeys(name for name in (*MODULES, *chosen) if name in chosen)
        object.__setattr__(self, "modules", tuple(ordered))
        composition_registry.require(self.composition)
        grounding_registry.require(self.grounding)
        head_registry.require(self.head)
        if self.span_encoder == "bilstm" and self.composition != "glt":
            raise InputError("span_encoder=bilstm takes the composition's place; choose one")
        if self.visual_anchor not in ("right", "left"):
            raise InputError(f"visual_anchor is {self.visual_anchor!r}, not right or left")
        if self.span_encoder not in ("chart", "bilstm"):
            raise InputError(f"span_encoder is {self.span_encoder!r}, not chart or bilstm")
        if self.encodes_text and self.hidden_size % CONTEXT_HEADS:
            raise InputError(f"these ablations need a hidden_size that {CONTEXT_HEADS} divides")
        if min(self.hidden_size, self.norm_widths, self.head_size) < 1:
            raise InputError("hidden_size, norm_widths and head_size must be at least 1")
        if self.activation not in ("relu", "gelu"):
            raise InputError(f"activation is {self.activation!r}, not relu or gelu")
        if self.head_activation not in ("gelu", "tanh"):
            raise InputError(f"head_activation is {self.head_activation!r}, not gelu or tanh")
        if self.position_size < 0:
            raise InputError("position_size must be at least 0")
        if not 0 <= self.box_scale < math.inf:
            raise InputError("box_scale must be a number of at least 0")
        if self.box_scale and self.position_size != len(BOX_ORIGIN):
            raise InputError(f"box_scale is for boxes, and needs position_size={len(BOX_ORIGIN)}")
        heads = self.attention_heads
        if heads < 0 or (heads and self.hidden_size % heads):
            raise InputError(f"attention_heads ({heads}) must be 0 or divide hidden_size")

    def model_class(self) -> Any:
        """A grounding may name the `model` that it needs."""
        return pkgutil.resolve_name(
            getattr(grounding_registry[self.grounding], "model", self.model)
        )

    @property
    def begins_with_word_vectors(self) -> bool:  # type: ignore[override]
        return self.grounding == "labels"

    @property
    def added_modules(self) -> tuple[str, ...]:
        """Those beyond the paper's four."""
        return tuple(name for name in self.modules if name not in MODULES)

    @property
    def module_names(self) -> tuple[str, ...]:
        """In the order of a span's module weights, where the paper's four always have a place."""
        return (*MODULES, *self.added_modules)

    @property
    def has_own_parts(self) -> bool:
        return bool(self.added_modules) or {self.composition, self.grounding, self.head} != {"glt"}

    @property
    def encodes_text(self) -> bool:
        """Whether anything but the chart puts words together."""
        return self.contextual_inputs or self.span_encoder != "chart"


@dataclasses.dataclass(frozen=True)
class TransformerConfig(Config):
    """The baseline: one encoder over the words and the objects.

    Attributes:
        hidden_size: The size of every vector.
        transformer_layers: The Transformer baseline's depth.
        transformer_heads: Its attention heads.
    """

    model = "glt_tf.models.transformer:Transformer"
    takes_objects = True

    hidden_size: int = 64
    transformer_layers: int = 4
    transformer_heads: int = 4

    def __post_init__(self) -> None:
        if min(dataclasses.astuple(self)) < 1:
            raise InputError("hidden_size and the Transformer's layers and heads must be positive")
        if self.hidden_size % self.transformer_heads or self.hidden_size % 2:
            raise InputError("hidden_size must be even, and transformer_heads must divide it")


ARCHITECTURES: Registry[type[Config]] = Registry(
    "architecture",
    {
        "glt": "glt_tf.models.config:GLTConfig",
        "transformer": "glt_tf.models.config:TransformerConfig",
        "can": "glt_tf.tasks.stories.config:CANConfig",
        "encdec": "glt_tf.tasks.stories.config:EncDecConfig",
        "span_can": "glt_tf.tasks.stories.config:SpanCANConfig",
        "open_can": "glt_tf.tasks.stories.config:OpenCANConfig",
    },
)


def architecture_of(config: Config) -> str:
    return next(name for name in ARCHITECTURES if isinstance(config, ARCHITECTURES[name]))


def check_backend(name: str, mixed_precision: bool = False) -> None:
    if name not in BACKENDS:
        raise InputError(f"the backend is {name!r}, not one of {', '.join(BACKENDS)}")
    if name == "kernel" and mixed_precision:
        raise InputError("the kernel computes in float32; --mixed_precision needs xla or graph")

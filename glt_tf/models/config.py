"""The choices that shape a GLT model. Importing this does not import TensorFlow."""

import dataclasses

from glt_tf.errors import InputError

BACKENDS = ("auto", "kernel", "xla", "graph")


@dataclasses.dataclass(frozen=True)
class GLTConfig:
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
    """

    hidden_size: int = 64
    activation: str = "relu"
    norm_widths: int = 1
    attention_heads: int = 0
    head_size: int = 128
    head_activation: str = "gelu"
    head_counts: bool = True
    position_size: int = 0

    def __post_init__(self) -> None:
        if min(self.hidden_size, self.norm_widths, self.head_size) < 1:
            raise InputError("hidden_size, norm_widths and head_size must be at least 1")
        if self.activation not in ("relu", "gelu"):
            raise InputError(f"activation is {self.activation!r}, not relu or gelu")
        if self.head_activation not in ("gelu", "tanh"):
            raise InputError(f"head_activation is {self.head_activation!r}, not gelu or tanh")
        if self.position_size < 0:
            raise InputError("position_size must be at least 0")
        heads = self.attention_heads
        if heads < 0 or (heads and self.hidden_size % heads):
            raise InputError(f"attention_heads ({heads}) must be 0 or divide hidden_size")


def check_backend(name: str, mixed_precision: bool = False) -> None:
    if name not in BACKENDS:
        raise InputError(f"the backend is {name!r}, not one of {', '.join(BACKENDS)}")
    if name == "kernel" and mixed_precision:
        raise InputError("the kernel computes in float32; --mixed_precision needs xla or graph")

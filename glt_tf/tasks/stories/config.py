"""The architectures for stories. Importing this does not import TensorFlow."""

import dataclasses

from glt_tf.core.errors import InputError
from glt_tf.models.config import Config


@dataclasses.dataclass(frozen=True)
class CANConfig(Config):
    """The context-aware attention network. With no `hops` it is the paper's model.

    Attributes:
        hidden_size: The size of every vector.
        hops: Layers in which each sentence reads others that share its words.
        max_sentences: How many of a story's last sentences the model reads.
    """

    model = "glt_tf.tasks.stories.models.can:CAN"

    hidden_size: int = 64
    hops: int = 0
    max_sentences: int = 130

    def __post_init__(self) -> None:
        if min(self.hidden_size, self.max_sentences) < 1 or self.hops < 0:
            raise InputError("hidden_size and max_sentences must be positive, and hops 0 or more")


@dataclasses.dataclass(frozen=True)
class OpenCANConfig(Config):
    """CAN for an open vocabulary, with the fields of `CANConfig`."""

    model = "glt_tf.tasks.stories.open_can.model:OpenCAN"
    begins_with_word_vectors = True

    hidden_size: int = 64
    hops: int = 4
    max_sentences: int = 130

    def __post_init__(self) -> None:
        if min(dataclasses.astuple(self)) < 1:
            raise InputError("hidden_size, hops and max_sentences must be positive")


@dataclasses.dataclass(frozen=True)
class SpanCANConfig(Config):
    """CAN that answers with any span of a story, with the fields of `CANConfig`."""

    model = "glt_tf.tasks.stories.models.span_can:SpanCAN"
    begins_with_word_vectors = True

    hidden_size: int = 64
    hops: int = 4
    max_sentences: int = 1000

    def __post_init__(self) -> None:
        if min(dataclasses.astuple(self)) < 1:
            raise InputError("hidden_size, hops and max_sentences must be positive")


@dataclasses.dataclass(frozen=True)
class EncDecConfig(Config):
    """CAN's baseline: one GRU over story and question, and a GRU decoder.

    Attributes:
        hidden_size: The size of every vector.
        max_sentences: How many of a story's last sentences the model reads.
        read_feedback: Whether EncDec sees the user's reply.
    """

    model = "glt_tf.tasks.stories.models.encdec:EncDec"

    hidden_size: int = 64
    max_sentences: int = 130
    read_feedback: bool = True

    def __post_init__(self) -> None:
        if min(self.hidden_size, self.max_sentences) < 1:
            raise InputError("hidden_size and max_sentences must be positive")


StoryConfig = CANConfig | EncDecConfig

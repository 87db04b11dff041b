"""The plain Transformer that all four towers are, built from pretrained weights."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from glt_tf.layers.linear import matmul

HEAD_SIZE = 64
HIDDEN = -1e4  # an attention logit


class Stored(NamedTuple):
    """The tensors of an open .safetensors file whose names begin with `prefix`."""

    file: Any
    prefix: str = ""

    def __truediv__(self, name: object) -> "Stored":
        return Stored(self.file, f"{self.prefix}{name}.")

    def has(self, name: str) -> bool:
        return self.prefix + name in self.file.keys()  # noqa: SIM118  # It is no dict.

    def read(self, name: str) -> np.ndarray:
        return np.asarray(self.file.get_tensor(self.prefix + name), np.float32)


class Style(NamedTuple):
    """Where one model's blocks differ from another's."""

    activation: Callable[[tf.Tensor], tf.Tensor]
    epsilon: float


class Frozen(keras.layers.Layer):
    """A layer whose weights are read, and never trained."""

    def __init__(self) -> None:
        super().__init__(trainable=False, dtype="float32", autocast=False)
        self.built = True

    def hold(self, array: np.ndarray) -> keras.Variable:
        return keras.Variable(array, trainable=False)


class Linear(Frozen):
    """From PyTorch's [outputs, inputs]. The kernel of a convolution is flattened."""

    def __init__(self, weight: np.ndarray, bias: np.ndarray | None = None) -> None:
        super().__init__()
        self.kernel = self.hold(weight.reshape(len(weight), -1))
        self.bias = self.hold(np.zeros(len(weight), np.float32) if bias is None else bias)

    @classmethod
    def of(cls, stored: Stored) -> "Linear":
        return cls(stored.read("weight"), stored.read("bias") if stored.has("bias") else None)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.matmul(x, self.kernel, transpose_b=True) + self.bias


class Norm(Frozen):
    def __init__(self, stored: Stored, style: Style) -> None:
        super().__init__()
        self.gamma, self.beta = self.hold(stored.read("weight")), self.hold(stored.read("bias"))
        self.epsilon = style.epsilon

    def call(self, x: tf.Tensor) -> tf.Tensor:
        mean, variance = tf.nn.moments(x, [1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + self.epsilon) * self.gamma + self.beta


class Attention(Frozen):
    """Each of `queries` [n, hidden] gathers from `x` [m, hidden]. `bias` is [n, m]."""

    def __init__(self, query: Linear, key: Linear, value: Linear, output: Linear) -> None:
        super().__init__()
        self.query, self.key, self.value, self.mix = query, key, value, output

    def call(self, queries: tf.Tensor, x: tf.Tensor, bias: tf.Tensor | None = None) -> tf.Tensor:
        hidden = x.shape[1]

        def by_head(vectors: tf.Tensor) -> tf.Tensor:
            return tf.transpose(
                tf.reshape(vectors, [-1, hidden // HEAD_SIZE, HEAD_SIZE]), [1, 0, 2]
            )

        query, key = by_head(self.query(queries) / HEAD_SIZE**0.5), by_head(self.key(x))
        logits = matmul(query, key, transpose_b=True)  # [heads, n, m]
        weights = tf.nn.softmax(logits if bias is None else logits + bias)
        heard = matmul(weights, by_head(self.value(x)))
        return self.mix(tf.reshape(tf.transpose(heard, [1, 0, 2]), [-1, hidden]))


class FeedForward(Frozen):
    def __init__(self, stored: Stored, style: Style) -> None:
        super().__init__()
        self.widen, self.narrow = Linear.of(stored / "fc1"), Linear.of(stored / "fc2")
        self.activation = style.activation

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.narrow(self.activation(self.widen(x)))


class Block(Frozen):
    def __init__(self, stored: Stored, style: Style) -> None:
        super().__init__()
        names = "q_proj", "k_proj", "v_proj", "out_proj"
        self.attention = Attention(*(Linear.of(stored / "self_attn" / name) for name in names))
        self.first_norm = Norm(stored / "layer_norm1", style)
        self.second_norm = Norm(stored / "layer_norm2", style)
        self.feed_forward = FeedForward(stored / "mlp", style)

    def call(self, x: tf.Tensor, bias: tf.Tensor | None = None) -> tf.Tensor:
        normal = self.first_norm(x)
        x += self.attention(normal, normal, bias)
        return x + self.feed_forward(self.second_norm(x))


class Encoder(Frozen):
    """As many blocks as are stored, on one sequence [tokens, hidden]."""

    def __init__(self, stored: Stored, style: Style) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        while (own := stored / "encoder.layers" / len(self.blocks)).has("mlp.fc1.bias"):
            self.blocks.append(Block(own, style))

    def call(self, x: tf.Tensor, bias: tf.Tensor | None = None) -> tf.Tensor:
        for block in self.blocks:
            x = block(x, bias)
        return x


class Patches(Frozen):
    """Resizes a picture [height, width, 3] to a square, and embeds each patch. [side², hidden]

    Args:
        stored: The tower's embeddings.
        mean, deviation: Of the colours in its training pictures, which run from 0 to 1.
    """

    def __init__(self, stored: Stored, mean: tuple[float, ...], deviation: tuple[float, ...]):
        super().__init__()
        self.embedding = Linear.of(stored / "patch_embedding")
        self.positions = self.hold(stored.read("position_embedding.weight"))
        self.side = int(self.positions.shape[0] ** 0.5)  # in patches
        self._patch = round((self.embedding.kernel.shape[1] / 3) ** 0.5)
        self._mean, self._deviation = mean, deviation

    def call(self, image: tf.Tensor) -> tf.Tensor:
        side, patch = self.side, self._patch
        pixels = tf.image.resize(image, [side * patch] * 2, "bicubic", antialias=True)
        pixels = (tf.round(tf.clip_by_value(pixels, 0, 255)) / 255 - self._mean) / self._deviation
        grid = tf.transpose(tf.reshape(pixels, [side, patch, side, patch, 3]), [0, 2, 4, 1, 3])
        return self.embedding(tf.reshape(grid, [side**2, -1])) + self.positions[-(side**2) :]

"""OWL-ViT (Minderer et al., 2022), which predicts a box and a class vector from every patch."""

import numpy as np
import tensorflow as tf

from object_detection.photos.transformer import (
    HIDDEN,
    Encoder,
    Frozen,
    Linear,
    Norm,
    Patches,
    Stored,
    Style,
)

_STYLE = Style(lambda x: x * tf.sigmoid(1.702 * x), epsilon=1e-5)
_MEAN, _DEVIATION = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)


class OwlImage(Frozen):
    """From a picture [height, width, 3] to each patch's box, vector and bias.

    A box is its top, left, bottom and right, as fractions of the picture. Its logit for a text is
    its vector times the text's, plus its bias.
    """

    def __init__(self, stored: Stored) -> None:
        super().__init__()
        tower = stored / "owlvit.vision_model"
        self.patches = Patches(tower / "embeddings", _MEAN, _DEVIATION)
        self.first = self.hold(tower.read("embeddings.class_embedding"))
        self.encoder = Encoder(tower, _STYLE)
        self.norm_before = Norm(tower / "pre_layernorm", _STYLE)
        self.norm_after = Norm(tower / "post_layernorm", _STYLE)
        self.last_norm = Norm(stored / "layer_norm", _STYLE)
        self.box_head = [Linear.of(stored / f"box_head.dense{n}") for n in range(3)]
        names = "dense0", "logit_shift", "logit_scale"
        self.class_head = [Linear.of(stored / "class_head" / name) for name in names]

    def call(self, image: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        x = tf.concat([self.first + self.patches.positions[:1], self.patches(image)], axis=0)
        x = self.norm_after(self.encoder(self.norm_before(x)))
        x = self.last_norm(x[1:] * x[:1])

        first, second, third = self.box_head
        offsets = third(tf.nn.gelu(second(tf.nn.gelu(first(x)))))
        centres, sizes = tf.split(tf.sigmoid(offsets + self._anchors())[:, ::-1], 2, axis=1)[::-1]
        boxes = tf.concat([centres - sizes / 2, centres + sizes / 2], axis=1)
        vectors, shift, scale = (head(x) for head in self.class_head)
        scale = tf.nn.elu(scale) + 1
        return boxes, tf.math.l2_normalize(vectors, axis=1) * scale, shift * scale

    def _anchors(self) -> np.ndarray:
        """The logits of each patch's x, y, width and height."""
        side = self.patches.side
        y, x = np.divmod(np.arange(side**2), side)
        shares = np.stack([x + 1, y + 1, np.ones_like(x), np.ones_like(x)], axis=1) / side
        return np.asarray(np.log(shares + 1e-4) - np.log1p(1e-4 - shares), np.float32)


class OwlText(Frozen):
    """From token ids, without the marks at either end, to a vector of length 1."""

    def __init__(self, stored: Stored) -> None:
        super().__init__()
        tower = stored / "owlvit.text_model"
        self.tokens = self.hold(tower.read("embeddings.token_embedding.weight"))
        self.positions = self.hold(tower.read("embeddings.position_embedding.weight"))
        self.encoder = Encoder(tower, _STYLE)
        self.norm = Norm(tower / "final_layer_norm", _STYLE)
        self.projection = Linear.of(stored / "owlvit.text_projection")

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        known, longest = self.tokens.shape[0], self.positions.shape[0]
        ids = tf.concat([[known - 2], ids[: longest - 2], [known - 1]], axis=0)
        places = tf.range(tf.size(ids))
        x = tf.gather(self.tokens, ids) + tf.gather(self.positions, places)
        x = self.encoder(x, tf.where(places > places[:, None], HIDDEN, 0.0))
        return tf.math.l2_normalize(self.projection(self.norm(x[-1:]))[0])

"""What decides a detector. Importing this does not import TensorFlow."""

import dataclasses
import math

from glt_tf.core.errors import InputError
from glt_tf.data.objects import MAX_SCENE_OBJECTS

RESNET_DEPTHS = (10, 18, 34, 50, 101)


@dataclasses.dataclass(frozen=True)
class NetworkSettings:
    """The Faster R-CNN and its training.

    Attributes:
        resnet: The backbone's depth: 10, 18, 34, 50 or 101.
        backbone_weights: ImageNet weights: a .safetensors file, or OWNER/MODEL[@REVISION] on
            Hugging Face.
        frozen_levels: The backbone stays as it is up to this level (stride 2^level).
        image_height: CLEVR's pictures are resized to this height, and yours to the same area.
        max_level: The feature pyramid's top level, 4 or 5. It starts at 3.
        anchor_size: The smallest anchor's side on each level, in strides.
        filters: The width of the feature pyramid and the proposal network.
        head_size: The width of the box head's two layers.
        steps: Steps for the Faster R-CNN.
        batch_size: Pictures in each of them.
        learning_rate: Their peak AdamW learning rate.
        mixed_precision: Train the backbone in bfloat16: faster only where hardware has it.
        attribute_steps: Steps for the attribute network, of 64 objects each.
        validation_images: How many pictures of each set are held out and scored.
        seed: Decides the initial weights and the data.
        init_from: Start from this finished detector, which has the same networks and classes.
        backbone_level: With 4, the backbone's last stage is left out below a max_level of 5.
    """

    resnet: int = 18
    backbone_weights: str | None = None
    frozen_levels: int = 0
    image_height: int = 224
    max_level: int = 4
    anchor_size: float = 3.0
    filters: int = 64
    head_size: int = 256
    steps: int = 2000
    batch_size: int = 8
    learning_rate: float = 1e-3
    mixed_precision: bool = False
    attribute_steps: int = 5000
    validation_images: int = 16
    seed: int = 0
    init_from: str | None = None
    backbone_level: int = 0

    def __post_init__(self) -> None:
        if self.resnet not in RESNET_DEPTHS:
            raise InputError(f"resnet is {self.resnet}, not one of {RESNET_DEPTHS}")
        if self.max_level not in (4, 5) or not 0 <= self.frozen_levels <= self.max_level:
            raise InputError("max_level must be 4 or 5, and frozen_levels from 0 to max_level")
        if self.backbone_level not in (0, 4, self.max_level):
            raise InputError("backbone_level must be 4, or max_level")
        if self.frozen_levels and not (self.backbone_weights or self.init_from):
            raise InputError("frozen_levels needs backbone_weights or init_from")
        if self.image_height < 1 or self.image_height % (2 << self.max_level):
            raise InputError(f"image_height must be a positive multiple of {2 << self.max_level}")
        sizes = ("anchor_size", "filters", "head_size", "batch_size", "validation_images")
        for name in (*sizes, "steps", "attribute_steps", "learning_rate"):
            if not 0 < getattr(self, name) < math.inf:
                raise InputError(f"{name} must be positive")
        if not 0 <= self.seed < 2**32:
            raise InputError("seed must be from 0 to 4294967295")

    @property
    def image_size(self) -> tuple[int, int]:
        """Height and width, in CLEVR's proportions."""
        return self.image_height, self.image_height * 3 // 2


@dataclasses.dataclass(frozen=True)
class OutputSettings:
    """What the detector reports. These may change after training.

    Attributes:
        min_score: Boxes with a lower score are dropped.
        max_overlap: A box that overlaps a better one by more than this is a duplicate.
        max_objects: The most objects reported for a picture.
        feature_size: The length of an object's region features.
    """

    min_score: float = 0.5
    max_overlap: float = 0.5
    max_objects: int = 16
    feature_size: int = 256

    def __post_init__(self) -> None:
        if not (0 <= self.min_score < 1 and 0 < self.max_overlap <= 1):
            raise InputError("min_score and max_overlap must be between 0 and 1")
        if not 1 <= self.max_objects <= MAX_SCENE_OBJECTS or self.feature_size < 1:
            raise InputError(
                f"max_objects must be from 1 to {MAX_SCENE_OBJECTS}, feature_size positive"
            )

"""What a detector's training pictures look like, so that it can tell a foreign one."""

import dataclasses

import numpy as np
import tensorflow as tf

_GRID = 12  # A picture is sampled at this many points each way.
_MARGIN = 1.5  # how much further than nearly all training pictures a foreign one lies


def look_of(maps: list[tf.Tensor], extent: tf.Tensor) -> tf.Tensor:
    """The backbone's mean features within `extent` [4], where the picture lies. [features]"""
    samples = [tf.image.crop_and_resize(x, extent[None], [0], (_GRID, _GRID)) for x in maps]
    return tf.concat([tf.reduce_mean(x, axis=[0, 1, 2]) for x in samples], axis=0)


@dataclasses.dataclass(frozen=True)
class Looks:
    mean: np.ndarray  # [features]
    spread: np.ndarray  # [features], scaled so that the limit is a distance of 1

    @classmethod
    def fit(cls, looks: np.ndarray) -> "Looks":
        """From `look_of` each training picture. [pictures, features]"""
        mean, spread = looks.mean(axis=0), looks.std(axis=0)
        spread = spread + 0.2 * spread.mean() + 1e-6  # Some features never fire.
        distances = np.sqrt(np.square((looks - mean) / spread).mean(axis=1))
        limit = _MARGIN * max(float(np.quantile(distances, 0.99)), 1)
        return cls(mean, spread * limit)

    def strangeness(self, look: tf.Tensor) -> tf.Tensor:
        """Over 1 for a foreign picture."""
        return tf.sqrt(tf.reduce_mean(tf.square((look - self.mean) / self.spread)))

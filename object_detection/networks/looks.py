"""What a detector's training pictures look like, so that it can tell a foreign one."""

import dataclasses

import numpy as np
import tensorflow as tf

_GRID = 12  # A picture is sampled at this many points each way.
_SHRINKAGE = 0.1  # There are fewer pictures than features.
_MARGIN = 1.5  # how much further than nearly all training pictures a foreign one lies


def look_of(maps: list[tf.Tensor], extent: tf.Tensor) -> tf.Tensor:
    """The backbone's mean features within `extent` [4], where the picture lies. [features]"""
    samples = [tf.image.crop_and_resize(x, extent[None], [0], (_GRID, _GRID)) for x in maps]
    return tf.concat([tf.reduce_mean(x, axis=[0, 1, 2]) for x in samples], axis=0)


@dataclasses.dataclass(frozen=True)
class Looks:
    """A Mahalanobis distance, scaled so that the limit is 1."""

    mean: np.ndarray  # [features]
    whitening: np.ndarray  # [features, features]

    @classmethod
    def fit(cls, looks: np.ndarray, pictures: np.ndarray) -> "Looks":
        """From `look_of` copies of training pictures [copies, features], and each one's picture.

        The limit comes from how far each half of the pictures lies from the other.
        """
        halves = looks[pictures % 2 == 0], looks[pictures % 2 == 1]
        if not len(halves[1]):
            halves = looks[::2], looks[1::2]
        distances = []
        for fitted, others in (halves, halves[::-1]):
            mean, whitening = _moments(fitted)
            distances += np.linalg.norm((others - mean) @ whitening, axis=1).tolist()
        mean, whitening = _moments(looks)
        limit = _MARGIN * np.quantile(distances, 0.95) + 1e-6
        return cls(mean, (whitening / limit).astype(np.float32))

    def strangeness(self, look: tf.Tensor) -> tf.Tensor:
        """Over 1 for a foreign picture."""
        return tf.norm((look - self.mean)[None] @ self.whitening)


def _moments(looks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    variances, axes = np.linalg.eigh(np.cov(looks, rowvar=False))
    return looks.mean(axis=0), axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-9)

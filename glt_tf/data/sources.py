"""Files that give each image's objects."""

from pathlib import Path
from typing import Protocol

from glt_tf.core.errors import InputError
from glt_tf.data.objects import Objects
from glt_tf.data.scenes import SceneFile


class ObjectSource(Protocol):
    path: Path
    kind: str  # objects.SCENE_GRAPH or objects.REGION_FEATURES
    size: int  # the length of one object's vector

    def objects(self, image_index: int, image_filename: str | None = None) -> Objects:
        """Raises `InputError` if the image is absent or faulty."""


def open_source(scenes: str | Path | None, features: str | Path | None) -> ObjectSource:
    """Opens whichever of the two is given."""
    if scenes and not features:
        return SceneFile(Path(scenes).expanduser())
    if features and not scenes:
        from glt_tf.data.features import FeatureFile  # A client without h5py needs the rest.

        return FeatureFile(Path(features).expanduser())
    raise InputError("give exactly one of --scenes and --features")

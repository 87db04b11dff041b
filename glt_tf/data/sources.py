"""What gives each image's objects: a scene file, a feature file or a folder of pictures."""

from pathlib import Path
from typing import Protocol

from glt_tf.data.identity import Key
from glt_tf.data.objects import Objects


class ObjectSource(Protocol):
    path: Path
    kind: str  # objects.SCENE_GRAPH or objects.REGION_FEATURES
    size: int  # the length of one object's vector

    def objects(self, image_index: Key, image_filename: str | None = None) -> Objects:
        """Raises `InputError` if the image is absent or faulty. See `identity.Catalog`."""

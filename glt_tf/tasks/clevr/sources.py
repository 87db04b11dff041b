"""Opens a file of scene graphs or of features."""

from pathlib import Path

from glt_tf.core.errors import InputError
from glt_tf.data.sources import ObjectSource
from glt_tf.tasks.clevr.scenes import SceneFile


def open_source(scenes: str | Path | None, features: str | Path | None) -> ObjectSource:
    """Opens whichever of the two is given."""
    if scenes and not features:
        return SceneFile(Path(scenes).expanduser())
    if features and not scenes:
        from glt_tf.tasks.clevr.features import FeatureFile

        return FeatureFile(Path(features).expanduser())
    raise InputError("give exactly one of --scenes and --features")

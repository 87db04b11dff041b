"""The layout of an export's folder, which the writer and the server share."""

from pathlib import Path

WARMUP_FILE = Path("assets.extra", "tf_serving_warmup_requests")
# Copies of the model and of any detector of its own, for the local server's `:ask`.
MODEL_FOLDER, DETECTOR_FOLDER = Path("assets.extra", "model"), Path("assets.extra", "detector")


def list_versions(base: Path) -> dict[int, Path]:
    """The folders that a server takes for versions."""
    folders = (path for path in base.iterdir() if path.name.isascii() and path.name.isdecimal())
    return {int(path.name): path for path in folders}

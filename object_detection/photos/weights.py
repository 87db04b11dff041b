"""Finds the pretrained weights in a folder or in Hugging Face's cache, and downloads them."""

import logging
from pathlib import Path
from typing import NamedTuple

from glt_tf.core.errors import InputError
from glt_tf.data import detector

_MEGABYTES = 1430
_log = logging.getLogger("glt_tf.detection")


class Source(NamedTuple):
    """A model on Hugging Face. Both are under the Apache licence 2.0."""

    name: str
    revision: str
    files: tuple[str, ...]


OWL_VIT = Source(
    f"google/{detector.OWL_FOLDER}",
    "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    ("vocab.json", "merges.txt", "model.safetensors"),
)
SIGLIP = Source(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    ("tokenizer.json", "model.safetensors"),
)
_SOURCES = OWL_VIT, SIGLIP


def find(folder: Path | None) -> list[Path]:
    """The folders of OWL-ViT and SigLIP, under `folder` or else in the cache, which it may fill."""
    if folder:
        paths = [[folder / Path(x.name).name / file for file in x.files] for x in _SOURCES]
        for path in (path for own in paths for path in own if not path.is_file()):
            raise InputError(f"{path}: is missing; run: glt detector fetch --output_dir={folder}")
        return [own[0].parent for own in paths]
    try:
        return _download(local_files_only=True)
    except OSError:
        if not detector.downloads.are_allowed:
            raise _unavailable("This server has not been given") from None
    return fetch()


def fetch(folder: Path | None = None) -> list[Path]:
    """Downloads whatever `folder`, or else the cache, lacks."""
    names = " and ".join(source.name for source in _SOURCES)
    _log.warning("Downloading %s for photographs: %d MB, once.", names, _MEGABYTES)
    try:
        return _download(folder)
    except Exception as error:  # The hub's client has many kinds.
        cause = (str(error).strip() or repr(error)).splitlines()[0]
        _log.warning("The download failed: %s", cause)
        raise _unavailable("It could not download") from None


def _download(folder: Path | None = None, local_files_only: bool = False) -> list[Path]:
    import huggingface_hub

    def one(source: Source, file: str) -> str:
        path: str = huggingface_hub.hf_hub_download(
            source.name,
            file,
            revision=source.revision,
            local_dir=folder and folder / Path(source.name).name,
            local_files_only=local_files_only,
        )
        return path

    return [Path([one(x, file) for file in x.files][-1]).parent for x in _SOURCES]


def _unavailable(cause: str) -> detector.NoWeightsError:
    return detector.NoWeightsError(
        f"{cause} the weights for photographs ({_MEGABYTES} MB). To get them, run: "
        "glt detector fetch"
    )

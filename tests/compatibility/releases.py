"""Finds and unpacks what earlier releases stored."""

import tarfile
from pathlib import Path


def releases_with(name):
    """The folders of the releases that stored a file of this name."""
    return sorted(path.parent for path in Path(__file__).parent.glob(f"release_*/{name}"))


def unpack(path, folder):
    with tarfile.open(path) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        archive.extractall(folder)
    return folder

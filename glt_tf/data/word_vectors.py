"""Pretrained word vectors, from a GloVe-format file or a model on Hugging Face."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.core.reading import open_text

_HUB_NAME = re.compile(r"hf:([\w.-]+/[\w.-]+)")


def read_word_vectors(source: str, words: Collection[str]) -> dict[str, np.ndarray]:
    """The vectors of those `words` that have one. `source` is a file, or hf:OWNER/MODEL."""
    hub = _HUB_NAME.fullmatch(source)
    found = _from_hub(hub[1], words) if hub else _from_text(Path(source).expanduser(), set(words))
    if not found:
        raise InputError(f"{source}: has a vector for none of the model's words")
    return found


def _from_text(path: Path, words: set[str]) -> dict[str, np.ndarray]:
    """A word and its numbers on each line. word2vec's and fastText's header line does no harm."""
    found: dict[str, np.ndarray] = {}
    with open_text(path) as lines:
        for number, line in enumerate(lines, 1):
            word, *rest = line.split(maxsplit=1) or [""]
            if word not in words or word in found or (number == 1 and len(line.split()) == 2):
                continue
            try:
                vector = np.array("".join(rest).split(), np.float32)
            except ValueError:
                continue  # an entry of several words
            size = len(next(iter(found.values()), vector))
            if not 0 < len(vector) == size or not np.isfinite(vector).all():
                raise InputError(f"{path}, line {number}: not {size or 'a list of'} finite numbers")
            found[word] = vector
    return found


def _from_hub(name: str, words: Collection[str]) -> dict[str, np.ndarray]:
    """The input embeddings of a BERT-like model, for the words that it has whole."""
    try:
        import huggingface_hub
        import safetensors
    except ImportError:
        raise InputError(f'{name}: run pip install ".[vectors]", or give a GloVe file') from None
    try:
        listed, weights = (
            huggingface_hub.hf_hub_download(name, file)
            for file in ("vocab.txt", "model.safetensors")
        )
        with safetensors.safe_open(weights, "numpy") as stored:
            key = next(k for k in list(stored.keys()) if k.endswith("word_embeddings.weight"))
            table = stored.get_tensor(key)
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        cause = (str(error) or "it has no word embeddings").splitlines()[0]
        raise InputError(f"{name}: could not be fetched from Hugging Face: {cause}") from None
    rows = {word: row for row, word in enumerate(Path(listed).read_text("utf-8").split("\n"))}
    return {word: table[rows[word]].astype(np.float32) for word in words if word in rows}

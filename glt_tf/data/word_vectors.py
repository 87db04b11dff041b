"""Pretrained word vectors, from a GloVe-format file or a model on Hugging Face."""

import collections
import functools
import re
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.core.reading import open_text

_HUB_NAME = re.compile(r"(hf|onnx):([\w.-]+/[\w.-]+)(?:@([\w./-]+))?")
_NEEDS_EXTRA = 'run pip install ".[vectors]", or give a GloVe file'


def read_word_vectors(source: str, words: Collection[str]) -> dict[str, np.ndarray]:
    """Those of `words` that have one.

    `source` is a file, hf:OWNER/MODEL or onnx:OWNER/MODEL. After those two, @REVISION names a
    commit, a tag or a branch.
    """
    if hub := _HUB_NAME.fullmatch(source):
        try:
            import huggingface_hub

            fetch = functools.partial(huggingface_hub.hf_hub_download, hub[2], revision=hub[3])
            found = (_embedded if hub[1] == "hf" else _encoded)(fetch, list(words))
        except ImportError:
            raise InputError(f"{hub[2]}: {_NEEDS_EXTRA}") from None
        except Exception as error:  # The hub's client and the model's readers have many kinds.
            cause = (str(error) or repr(error)).splitlines()[0]
            raise InputError(f"{source}: could not be read from Hugging Face: {cause}") from None
    else:
        found = _from_text(Path(source).expanduser(), set(words))
    if not found:
        raise InputError(f"{source}: has a vector for none of the model's words")
    return found


def without_revision(source: str | None) -> str | None:
    hub = _HUB_NAME.fullmatch(source or "")
    return f"{hub[1]}:{hub[2]}" if hub else source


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


def _embedded(fetch: Callable[[str], str], words: list[str]) -> dict[str, np.ndarray]:
    """The input embeddings of a BERT-like model, for the words that it has whole."""
    import safetensors

    listed, weights = fetch("vocab.txt"), fetch("model.safetensors")
    with safetensors.safe_open(weights, "numpy") as stored:
        keys = [key for key in list(stored.keys()) if key.endswith("word_embeddings.weight")]
        if not keys:
            raise ValueError("it has no word embeddings")
        table = stored.get_tensor(keys[0])
    rows = {word: row for row, word in enumerate(Path(listed).read_text("utf-8").split("\n"))}
    return {word: table[rows[word]].astype(np.float32) for word in words if word in rows}


def _encoded(fetch: Callable[[str], str], words: list[str]) -> dict[str, np.ndarray]:
    """What a BERT-like sentence encoder makes of each word alone, so rare words have one too."""
    import onnxruntime
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(fetch("tokenizer.json")).compile()
    encoder = onnxruntime.InferenceSession(fetch("onnx/model.onnx"))
    found: dict[str, np.ndarray] = {}
    pieces = {word: tokenizer.encode(word, padding=None).ids for word in words}
    groups = collections.defaultdict(list)  # of one length, and not too many
    for index, word in enumerate(words):
        groups[len(pieces[word]), index // 1024].append(word)
    for alike in groups.values():
        ids = np.array([pieces[word] for word in alike], np.int64)
        ones, zeros = np.ones_like(ids), np.zeros_like(ids)
        given = {"input_ids": ids, "attention_mask": ones, "token_type_ids": zeros}
        states = encoder.run(None, {x.name: given[x.name] for x in encoder.get_inputs()})[0]
        found |= {
            word: x / np.linalg.norm(x) for word, x in zip(alike, states.mean(axis=1), strict=True)
        }
    return found

"""Tiny random towers, in a folder with the pretrained ones' files."""

import json
import string

import numpy as np
import pytest
import safetensors.numpy

RNG = np.random.default_rng(0)


def noise(*shape):
    return RNG.normal(0, shape[-1] ** -0.5, shape).astype(np.float32)


def linear(name, outputs, inputs):
    return {f"{name}.weight": noise(outputs, inputs), f"{name}.bias": noise(outputs) / 10}


def norms(hidden, *names):
    ones = np.ones(hidden, np.float32)
    return {f"{x}.weight": ones for x in names} | {f"{x}.bias": 0 * ones for x in names}


def feed_forward(name, hidden):
    return linear(f"{name}.fc1", 8, hidden) | linear(f"{name}.fc2", hidden, 8)


def tower(name, hidden, positions, tokens=0):
    block, embeddings = f"{name}.encoder.layers.0", f"{name}.embeddings"
    tensors = feed_forward(f"{block}.mlp", hidden)
    tensors |= norms(hidden, f"{block}.layer_norm1", f"{block}.layer_norm2")
    for part in ("q", "k", "v", "out"):
        tensors |= linear(f"{block}.self_attn.{part}_proj", hidden, hidden)
    first = ("token", noise(tokens, hidden)) if tokens else ("patch", noise(hidden, 3, 4, 4))
    tensors[f"{embeddings}.{first[0]}_embedding.weight"] = first[1]
    return tensors | {f"{embeddings}.position_embedding.weight": noise(positions, hidden)}


def write_owl(folder):
    image, text = "owlvit.vision_model", "owlvit.text_model"
    tensors = tower(image, 64, 65) | tower(text, 64, 16, tokens=515)
    tensors[f"{image}.embeddings.class_embedding"] = noise(64)
    tensors |= norms(64, f"{image}.pre_layernorm", f"{image}.post_layernorm", "layer_norm")
    tensors |= norms(64, f"{text}.final_layer_norm")
    heads = {"box_head.dense0": 64, "box_head.dense1": 64, "box_head.dense2": 4}
    heads |= {"class_head.dense0": 512, "class_head.logit_shift": 1, "class_head.logit_scale": 1}
    for name, size in (heads | {"owlvit.text_projection": 512}).items():
        tensors |= linear(name, size, 64)
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    (folder / "vocab.json").write_text(json.dumps({"o": 78, "t": 83, "ot": 512}))
    (folder / "merges.txt").write_text("#version\no t\n")


def write_siglip(folder):
    head = "vision_model.head"
    tensors = tower("vision_model", 768, 16) | tower("text_model", 768, 32, tokens=30)
    tensors |= norms(768, "vision_model.post_layernorm", "text_model.final_layer_norm")
    tensors |= norms(768, f"{head}.layernorm") | feed_forward(f"{head}.mlp", 768)
    tensors |= linear("text_model.head", 768, 768) | linear(f"{head}.attention.out_proj", 768, 768)
    tensors |= {
        f"{head}.attention.in_proj_weight": noise(2304, 768),
        f"{head}.probe": noise(1, 1, 768),
    }
    tensors[f"{head}.attention.in_proj_bias"] = noise(2304)
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    pieces = [
        [piece, -1.0] for piece in ("<pad>", "</s>", "<unk>", "\u2581", *string.ascii_lowercase)
    ]
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"unk_id": 2, "vocab": pieces}}))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A folder to give as the detector."""
    folder = tmp_path_factory.mktemp("towers")
    for name, write in (
        ("owlvit-base-patch32", write_owl),
        ("siglip-base-patch16-224", write_siglip),
    ):
        (folder / name).mkdir()
        write(folder / name)
    return folder

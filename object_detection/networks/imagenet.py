"""Starts a tf-models ResNet from weights in torchvision's naming, such as timm's."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from glt_tf.core.errors import InputError

WEIGHTS_FILE = "model.safetensors"
_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


def read_weights(source: str) -> dict[str, np.ndarray]:
    """`source` is a .safetensors file, a folder with one, or OWNER/MODEL[@REVISION] on the Hub."""
    path = Path(source).expanduser()
    try:
        if not path.exists() and path.suffix != ".safetensors":
            import huggingface_hub

            name, _, pin = source.partition("@")
            path = Path(huggingface_hub.hf_hub_download(name, WEIGHTS_FILE, revision=pin or None))
        return safetensors.numpy.load_file(path / WEIGHTS_FILE if path.is_dir() else path)
    except Exception as error:  # The hub client and the reader have many error types.
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"{source}: cannot read the backbone's weights: {cause}") from None


def assign_weights(backbone: Any, weights: dict[str, np.ndarray]) -> None:
    """A shallower backbone takes the first blocks of each stage."""

    def copy(conv: Any, norm: Any, conv_name: str, norm_name: str) -> None:
        conv.kernel.assign(weights[f"{conv_name}.weight"].transpose(2, 3, 1, 0))
        variables = (norm.gamma, norm.beta, norm.moving_mean, norm.moving_variance)
        for variable, part in zip(variables, _NORM_PARTS, strict=True):
            variable.assign(weights[f"{norm_name}.{part}"])

    stage, index = 1, 0
    try:
        conv, norm, *_ = (layer for layer in backbone.layers if layer.weights)
        copy(conv, norm, "conv1", "bn1")
        for layer in backbone.layers:
            if layer.name.startswith("block_group"):
                stage, index = stage + 1, 0
            if not hasattr(layer, "_conv1"):
                continue
            block, index = f"layer{stage}.{index}", index + 1
            for number in (n for n in "123" if hasattr(layer, f"_conv{n}")):
                parts = getattr(layer, f"_conv{number}"), getattr(layer, f"_norm{number}")
                copy(*parts, f"{block}.conv{number}", f"{block}.bn{number}")
            if f"{block}.downsample.0.weight" in weights:
                copy(
                    layer._shortcut, layer._norm0, f"{block}.downsample.0", f"{block}.downsample.1"
                )
            elif index == 1:  # tf-models projects a shortcut that torchvision leaves as it is.
                layer._shortcut.kernel.assign(np.eye(layer._shortcut.filters)[None, None])
    except (KeyError, ValueError) as error:
        raise InputError(f"backbone_weights do not fit this ResNet: {error!r}"[:300]) from None

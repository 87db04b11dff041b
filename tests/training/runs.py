"""Short recipes, and what a run leaves behind."""

import dataclasses

import h5py

from glt_tf.training import run_folder
from glt_tf.training.settings import TrainSettings

SHORT = TrainSettings(max_examples=320, batch_size=16, validate_every=5)
SETTLING = dataclasses.replace(SHORT, split_prior=0.01, split_noise=1, settle_fraction=0.5)


def final_state(folder):
    """The progress, the checkpoint's arrays and the best weights."""
    progress, arrays = run_folder.read_checkpoint(folder)
    with h5py.File(folder / "model.weights.h5") as file:
        names = []
        file.visit(names.append)
        best = {x: file[x][()].tobytes() for x in names if isinstance(file[x], h5py.Dataset)}
    assert best
    weights = {name: array.tobytes() for name, array in arrays.items()}
    return dataclasses.replace(progress, seconds=0), weights, best

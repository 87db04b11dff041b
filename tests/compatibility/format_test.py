"""Run folders stored by earlier releases keep opening. Never regenerate the stored ones."""

import shutil
from pathlib import Path

import pytest

import glt_tf
from glt_tf.models.config import GLTConfig
from glt_tf.training.run import train
from glt_tf.training.settings import DataSettings, TrainSettings
from tests.support import QUESTIONS, SCENES, example_scenes

# format_1 is this run, stopped after step 4.
RUN = (
    GLTConfig(20, attention_heads=2, head_size=8),
    TrainSettings(max_examples=32, batch_size=4, validate_every=4),
    DataSettings(questions=str(QUESTIONS), scenes=str(SCENES)),
)


def test_format_1_answers_as_it_did_and_resumes(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "run")
    answer = glt_tf.load(folder).answer("Are there more cubes?", example_scenes()[0])
    assert (answer.answer, answer.confidence) == ("yes", pytest.approx(0.54202, abs=1e-4))
    assert train(folder, *RUN).step == 8

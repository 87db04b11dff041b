import pytest

from glt_tf.tasks.clevr.generator.writer import write_data_set
from glt_tf.training.run import train
from glt_tf.training.settings import DataSettings
from tests.support import SMALL
from tests.training.runs import SHORT


@pytest.fixture(scope="session")
def data_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_data_set(folder, "clevr", "train", 1000, seed=0)
    return folder


@pytest.fixture(scope="session")
def files(data_dir):
    return DataSettings(data_dir=str(data_dir), validation_size=50)


@pytest.fixture(scope="session")
def plain_run(tmp_path_factory, files):
    """The folder of a finished `SHORT` run of a `SMALL` model, which no test may change."""
    folder = tmp_path_factory.mktemp("plain")
    train(folder, SMALL, SHORT, files, backend="kernel")
    return folder

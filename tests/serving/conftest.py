import shutil

import pytest
import tensorflow as tf

from glt_tf.exporting.versions import WARMUP_FILE


@pytest.fixture(scope="session")
def quick(exported, tmp_path_factory):
    """As `exported`, but only the default signature warms up, which halves a server's start."""
    base = shutil.copytree(exported, tmp_path_factory.mktemp("quick") / "export")
    path = str(base / "1" / WARMUP_FILE)
    first, *_ = tf.data.TFRecordDataset(path).as_numpy_iterator()
    with tf.io.TFRecordWriter(path) as writer:
        writer.write(first)
    return base

import pytest

import glt_tf


@pytest.fixture(scope="package")
def model():
    return glt_tf.load("any_scene")

"""From pixels to objects: a Faster R-CNN, an attribute network, and images to train them on."""

from glt_tf.core import old_paths

old_paths.install(__name__)

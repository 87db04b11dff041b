"""From pixels to objects: a Faster R-CNN, an attribute network, and images to train them on."""

import glt_tf  # noqa: F401  (Its import hook keeps the paths of earlier releases.)

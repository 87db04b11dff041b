"""From pixels to objects: a Faster R-CNN, an attribute network, and images to train them on."""

"""All that is particular to CLEVR: its camera, solids and attributes, and how to draw them."""

from glt_tf.tasks.clevr.scenes import SceneFile

SCENE_GRAPH_SIZE = SceneFile.size  # the length of a solid's vector

"""From a trained model and a question to an answer. `glt_tf.load` is the way in."""

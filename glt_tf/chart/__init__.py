"""The CKY chart: as a `tf.while_loop` (`loop`) and as a fused CPU kernel (`kernel`)."""

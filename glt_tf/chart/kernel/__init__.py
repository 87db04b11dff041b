"""The fused CPU kernel: GLT's forward and hand-derived backward pass over ragged batches."""

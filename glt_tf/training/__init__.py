"""The training loop with its optimiser, curriculum, checkpoints and metrics."""

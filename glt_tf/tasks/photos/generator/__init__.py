"""Writes tagged questions about scene graphs, from which the model learns to read."""

"""Readers, the tokeniser, batching, the question generator and the program executor."""

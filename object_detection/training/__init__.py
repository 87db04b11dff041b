"""Trains the networks, and freezes them into a detector."""

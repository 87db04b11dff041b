"""Asking back about a scene: which object is meant, or that there is none."""

"""Invents worlds, and questions about them."""

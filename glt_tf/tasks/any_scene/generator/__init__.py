"""Invents worlds, and tagged questions about them. The English is in `written/`."""

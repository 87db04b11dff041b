"""Draws scene graphs as CLEVR-like images with Mitsuba 3."""

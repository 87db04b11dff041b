"""Sums of single digits, with no objects."""

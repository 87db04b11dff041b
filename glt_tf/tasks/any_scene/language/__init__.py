"""Matches a question's words to a scene's labels, by rule. The chart composes them."""

"""The networks that a detector is made of. Only training imports these."""

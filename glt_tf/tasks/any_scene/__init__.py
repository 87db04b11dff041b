"""Questions about any labelled scene graph."""

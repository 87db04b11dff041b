"""All that is particular to CLEVR: its camera, solids and attributes, and how to draw them."""

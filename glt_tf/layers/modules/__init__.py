"""The modules. Each makes a denotation for a span from those of its two children."""

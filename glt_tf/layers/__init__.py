"""GLT's Keras layers. Each `call` is the equation as the paper writes it."""

MODULES = ("SKIP", "INTERSECTION", "UNION", "VISUAL")

"""GLT's Keras layers. Each `call` is the equation as the paper writes it."""

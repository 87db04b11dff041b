"""CAN's Keras layers (Li, Min, Ge and Kadav, 2017). docs/reference/models.md has the equations."""

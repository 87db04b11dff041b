"""CAN's Keras layers (Li, Min, Ge and Kadav, 2017). docs/stories.md has the equations."""

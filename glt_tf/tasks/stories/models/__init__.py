"""The Keras models for stories."""

"""Shows how a model reached its answer."""

"""The layers of the model for photographs."""

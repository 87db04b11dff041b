"""GLT put together from its layers, the backends that run it, and its saved form."""

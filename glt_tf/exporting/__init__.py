"""Turns a trained model into a SavedModel that TF Serving loads."""

"""The parts of a GLT that reads labelled scenes. They take their data from a `sheet`."""

"""The parts of a GLT that reads labelled scenes: the reader, the chart's modules, and the head."""

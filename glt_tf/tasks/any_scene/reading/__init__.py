"""From what users have (graphs, tables and detections) to labelled scenes."""

"""The formats that records are read from, a file for each."""

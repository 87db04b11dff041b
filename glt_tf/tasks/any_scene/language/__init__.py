"""What code does before the reader: it splits words, types values and lists a scene's labels."""

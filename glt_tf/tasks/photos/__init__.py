"""Questions about photographs, whose words are grounded in a detector's boxes."""

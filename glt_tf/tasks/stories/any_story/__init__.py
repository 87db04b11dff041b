"""Stories with the user's own people, places and things, for the open CAN."""

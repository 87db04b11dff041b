"""What every other package builds on: errors, files, the runtime, answers and their trees."""

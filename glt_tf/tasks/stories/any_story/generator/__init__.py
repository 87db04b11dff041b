"""Short stories in everyday prose, with questions that a simulation of them answers."""

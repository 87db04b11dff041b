"""One folder for each task. `data.task` has their interface, and lists them."""

"""The CKY chart: its indexing (`spans`), its `recurrence`, their `loop`, and a CPU `kernel`."""

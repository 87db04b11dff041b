"""The open CAN: the architecture of `any_story` runs that name their entities by rules."""

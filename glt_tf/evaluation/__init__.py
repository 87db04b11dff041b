"""Everything that `glt evaluate` measures. `scoring` has plain accuracy."""

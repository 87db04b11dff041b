"""The command line: flags, the terminal dialogue and output files. Only this knows absl."""

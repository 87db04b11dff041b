"""The two ways to reach a server: gRPC and REST."""

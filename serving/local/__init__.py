"""A small server with the protocol, flags and status codes of TF Serving."""

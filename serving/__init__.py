"""Clients for an exported model, and a local server that speaks TF Serving's protocol.

with serving.Client("localhost:8500", "clevr") as client:
    client.answer("How many cubes are there?", scene).answer
"""

from serving.errors import Code, ServingError
from serving.remote import Client, UnfinishedError
from serving.transports.base import Tls

__all__ = ["Client", "Code", "ServingError", "Tls", "UnfinishedError"]

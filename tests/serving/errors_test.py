"""Whatever goes wrong, the server says so in JSON."""

import asyncio
import json

import pytest

from serving.local.batcher import Batcher
from serving.local.rest_api import start_rest
from serving.local.service import Service
from serving.local.settings import Batching, ServerSettings
from tests.serving.servers import free_ports

BODY = '{"question": "Which lamp is done?"}'
ASK = f"POST /v1/models/faulty:ask HTTP/1.1\r\nContent-Length: {len(BODY)}"


class FaultyAsker:
    def ask(self, asked):
        raise IndexError("a private detail")


async def exchange(start):
    """The head and the body of the response to a request that starts so."""
    (port,), batcher = free_ports(1), Batcher(Batching(), True, 1 << 20)
    service = Service({}, {"faulty": FaultyAsker()}, batcher)
    stop = await start_rest(service, ServerSettings(None, rest_api_port=port), 1)
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    body = BODY if start.startswith(ASK) else ""
    writer.write(f"{start}\r\nHost: localhost\r\nConnection: close\r\n\r\n{body}".encode())
    response = await reader.read()
    writer.close()
    await stop()
    await batcher.close()
    return response.decode().split("\r\n\r\n", 1)


@pytest.mark.parametrize(
    ("start", "status"),
    [
        ("GET /nowhere HTTP/1.1", 404),
        ("GET /two%0Alines HTTP/1.1", 404),
        ("OPTIONS * HTTP/1.1", 404),
        ("POST /health HTTP/1.1", 405),
        ("GET /v1/models/faulty:ask HTTP/1.1", 400),
        ("GET /a space HTTP/1.1", 400),
        pytest.param(f"GET / HTTP/1.1\r\nCookie: {'a' * 20_000}", 400, id="long header"),
        (f"{ASK}\r\nExpect: miracles", 417),
        (ASK, 500),
    ],
)
def test_every_error_is_json(start, status):
    head, body = asyncio.run(exchange(start))
    assert int(head.split()[1]) == status and "Content-Type: application/json" in head
    assert isinstance(json.loads(body)["error"], str)


def test_the_cause_of_a_failure_goes_to_the_log_alone(monkeypatch, caplog):
    monkeypatch.setattr("serving.local.rest_api._log.handlers", [caplog.handler])
    _, body = asyncio.run(exchange(ASK))
    assert "a private detail" in caplog.text and "private" not in body

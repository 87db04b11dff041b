"""Real servers on loopback: ours, and TF Serving where `tensorflow_model_server` is on PATH."""

import contextlib
import shutil
import socket
import subprocess
import sys
import tempfile
import time

import pytest

from tests.support import CHECKOUT

NAME = "glt"
PROGRAMS = {
    "local": [sys.executable, "-m", "serving.server"],
    "tf_serving": ["tensorflow_model_server"],
}
_ABSENT = pytest.mark.skipif(
    not shutil.which("tensorflow_model_server"), reason="tensorflow_model_server is not on PATH"
)
KINDS = ["local", pytest.param("tf_serving", marks=_ABSENT)]
TF_SERVING = CHECKOUT / "serving" / "tf_serving"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Server(contextlib.AbstractContextManager):
    """Warming up doubles a server's start, so it is left out unless a flag asks for it."""

    def __init__(self, base, *flags, kind="local"):
        self.kind, self.ports = kind, free_ports(2)
        self.targets = {
            "grpc": f"127.0.0.1:{self.ports[0]}",
            "rest": f"http://127.0.0.1:{self.ports[1]}",
        }
        self.url = f"{self.targets['rest']}/v1/models/{NAME}"
        self.command = [*PROGRAMS[kind], "--enable_model_warmup=false"]
        self.command += [f"--model_name={NAME}", f"--model_base_path={base}"] if base else []
        self.command += [f"--port={self.ports[0]}", f"--rest_api_port={self.ports[1]}", *flags]
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, cwd=CHECKOUT, stderr=self._log)
        wait_for(self._listens)

    def log(self):
        self._log.seek(0)
        return self._log.read()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __exit__(self, *_):
        self.kill()
        self._log.close()

    def _listens(self):
        assert self.process.poll() is None, self.log()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.ports[1])) == 0

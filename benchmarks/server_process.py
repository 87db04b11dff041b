"""`serving.server` in a process of its own, on free ports."""

import contextlib
import re
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import requests


class Server(contextlib.AbstractContextManager):
    """Serves `base` as "default". `peak` is its most memory so far, in MB."""

    def __init__(self, base: Path) -> None:
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            ports = a.getsockname()[1], b.getsockname()[1]
        self.grpc, self.rest = f"127.0.0.1:{ports[0]}", f"http://127.0.0.1:{ports[1]}"
        flags = f"--model_base_path={base}", f"--port={ports[0]}", f"--rest_api_port={ports[1]}"
        self._process = subprocess.Popen([sys.executable, "-m", "serving.server", *flags])
        while not self._is_ready():
            time.sleep(0.2)
        self.peak = 0
        threading.Thread(target=self._watch, daemon=True).start()

    def memory(self) -> int:
        """With that of its children, in MB."""
        own, total = Path(f"/proc/{self._process.pid}"), 0
        with contextlib.suppress(OSError, IndexError):
            children = (own / f"task/{self._process.pid}/children").read_text().split()
            # Until a child has begun its own program, it shows its parent's memory.
            started = [
                x
                for x in children
                if b"serving.server" not in Path("/proc", x, "cmdline").read_bytes()
            ]
            for folder in (own, *(Path("/proc", child) for child in started)):
                total += int(re.findall(r"VmRSS:\s*(\d+)", (folder / "status").read_text())[0])
        return total >> 10

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _is_ready(self) -> bool:
        if self._process.poll() is not None:
            raise RuntimeError("the server has ended")
        try:
            return requests.get(f"{self.rest}/health").ok
        except requests.ConnectionError:
            return False

    def _watch(self) -> None:
        while self._process.poll() is None:
            self.peak = max(self.peak, self.memory())
            time.sleep(0.02)

"""What the local server adds to the protocol: versions, limits, batching and shutdown."""

import asyncio
import concurrent.futures
import shutil
import signal
import subprocess
import threading

import numpy as np
import pytest
import requests
from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from glt_tf.core.errors import InputError
from serving import Client, Code, ServingError
from serving.local.batcher import Batcher, Job
from serving.local.servable import Servable
from serving.local.settings import Batching, Ssl
from tests.serving.servers import NAME, TF_SERVING, Server, wait_for
from tests.support import CHECKOUT, example_inputs, example_scenes, write_lines

SLOW = example_inputs(["red cube " * 32] * 64)  # tenths of a second


@pytest.mark.slow
def test_versions_change_under_load_and_a_broken_one_is_passed_over(light, tmp_path):
    def add(version, damage=lambda _: None):
        damage(shutil.copytree(light / "1", tmp_path / "new"))
        (tmp_path / "new").rename(tmp_path / str(version))

    def states():
        found = requests.get(server.url).json()["model_version_status"]
        return {int(x["version"]): x["status"]["error_message"] or x["state"] for x in found}

    def keep_asking(target):
        answers = set()
        with Client(target, NAME, retries=0) as client:
            while not stop.wait(0.01):
                answers.add(client.answer("How many cubes?", example_scenes()[0]).answer)
        return answers

    add(1)
    stop = threading.Event()
    server = Server(tmp_path, "--file_system_poll_wait_seconds=0.1")
    with server, concurrent.futures.ThreadPoolExecutor() as pool:
        askers = [pool.submit(keep_asking, target) for target in server.targets.values()]
        try:
            add(2)
            wait_for(lambda: states() == {1: "END", 2: "AVAILABLE"})
            add(3, lambda folder: (folder / "variables" / "variables.index").unlink())
            add(4, lambda folder: (folder / "saved_model.pb").write_bytes(b"half"))
            wait_for(lambda: len(states()) == 4)
            assert states()[2] == "AVAILABLE" and server.log().count("cannot be loaded") == 2
            shutil.copy(light / "1" / "variables" / "variables.index", tmp_path / "3" / "variables")
            wait_for(lambda: states()[3] == "AVAILABLE")
        finally:
            stop.set()
        assert [asker.result() for asker in askers] == [{"2"}, {"2"}]


def test_limits_deadlines_and_a_clean_stop(light, tmp_path):
    fields = {"max_batch_size": 64, "max_enqueued_batches": 3, "num_batch_threads": 1}
    config = write_lines(tmp_path / "config", [f"{k} {{ value: {v} }}" for k, v in fields.items()])
    flags = f"--batching_parameters_file={config}", "--max_request_bytes=200000"

    def outcome(client, inputs=SLOW):
        try:
            return len(client.predict(inputs)["answer"])
        except ServingError as error:
            return error.code

    with Server(light, *flags) as server, concurrent.futures.ThreadPoolExecutor(16) as pool:
        assert "gRPC on 127.0.0.1:" in server.log() and "REST on http://127.0.0.1:" in server.log()
        again = [*server.command, f"--model_base_path={tmp_path}"]  # with nothing to load
        second = subprocess.run(again, cwd=CHECKOUT, capture_output=True, text=True)
        assert second.returncode == 2 and "in use" in second.stderr.splitlines()[-1]
        clients = [Client(target, NAME, retries=0) for target in server.targets.values()]
        for client, target in zip(clients, server.targets.values(), strict=True):
            assert outcome(client, example_inputs(["x" * 200_000])) == Code.RESOURCE_EXHAUSTED
            assert outcome(client, example_inputs(["cube"] * 193)) == Code.INVALID_ARGUMENT
            assert set(pool.map(outcome, [client] * 16)) == {64, Code.UNAVAILABLE}
            with Client(target, NAME, timeout=0.02) as hasty:
                assert outcome(hasty) in (Code.DEADLINE_EXCEEDED, Code.UNAVAILABLE)
            wait_for(lambda client=client: outcome(client) == 64)
        # The first is answered only after the others have been taken in.
        under_way = [pool.submit(outcome, client) for client in (*clients, clients[0])]
        next(concurrent.futures.as_completed(under_way))
        server.process.send_signal(signal.SIGTERM)
        assert [future.result() for future in under_way] == [64] * 3
        assert server.process.wait(60) == 0
        assert len(server.log().splitlines()) == 3, server.log()


def test_waiting_requests_share_a_batch_and_keep_their_faults(light):
    sizes = []

    class Counting(Servable):
        def run(self, name, inputs, wanted=()):
            sizes.append(len(inputs["question"]))
            return super().run(name, inputs, wanted)

    servable, whole = Counting(light / "1"), example_inputs(["How many things?"])
    short = whole | {"objects": whole["objects"][:, :2]}  # and so a wrong count
    fewer = short | {"num_objects": np.array([2], np.int32)}

    async def run(requests, join=True):
        batcher = Batcher(Batching(4, num_batch_threads=1), join, 1 << 20)
        jobs = [Job(servable, "serving_default", (), inputs, 1) for inputs in requests]
        results = await asyncio.gather(*map(batcher.run, jobs))
        await batcher.close()
        return [result["answer"][0] for result in results]

    assert asyncio.run(run([whole, short, fewer] * 2)) == [b"5", b"", b"2"] * 2
    assert asyncio.run(run([whole, fewer], join=False)) == [b"5", b"2"]
    assert sizes == [4, 2, 1, 1]


def test_mistakes_in_starting_it(command, light, tmp_path):
    (tmp_path / "1").mkdir()
    for cause, base in (
        ("no such folder", tmp_path / "x"),
        ("one version", light / "1"),
        ("no version can", tmp_path),
    ):
        result = command("serving.server", model_base_path=base)
        assert result.status == 2 and cause in result.err.splitlines()[-1]


@pytest.mark.parametrize("name", ["Dockerfile", "compose.yaml"])
def test_tf_serving_is_never_told_to_join_requests(name):
    """It pads them unchecked, and fails them all if one is empty or their rows are too many."""
    text = (TF_SERVING / name).read_text()
    assert "--model_config_file" in text and "--enable_batching" not in text


def test_configuration_files(tmp_path):
    models = text_format.Parse((TF_SERVING / "models.config").read_text(), ModelServerConfig())
    assert models.model_config_list.config[0].name == NAME
    sizes = {"max_batch_size": 4096, "max_execution_batch_size": 256, "batch_timeout_micros": 1000}
    sizes |= {"num_batch_threads": 4, "enable_large_batch_splitting": "true"}
    lines = [f"{name} {{ value: {value} }}" for name, value in sizes.items()]
    path = write_lines(tmp_path / "config", [*lines, "pad_variable_length_inputs: true"])
    assert Batching.read(path) == Batching(256, 1000, 64, 4)
    path.write_text("max_batch_size: {value: 8}\r\nallowed_batch_sizes: [4, 8]", "utf-16")
    assert Batching.read(path).max_batch_size == 8
    for text, cause in (
        ("\nmax_batchsize { value: 1 }", "line 2"),
        ("max_batch_size {}", "at least"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            Batching.read(path)
    path.write_text('server_key: "secret" oops')
    with pytest.raises(InputError) as raised:
        Ssl.read(path)
    assert "secret" not in str(raised.value)

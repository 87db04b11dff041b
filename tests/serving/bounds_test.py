"""Work is costed, cut into pieces and stopped; and the places where the two servers must agree."""

import asyncio
import base64
import contextlib
import functools
import http.client
import json
import shutil
import threading
import zlib

import pytest
import requests

from glt_tf.core import interruption
from glt_tf.core.errors import InputError
from glt_tf.exporting.versions import MODEL_FOLDER
from serving import Client, Code, ServingError
from serving.json_tensors import to_json
from serving.local import work
from serving.local.scheduler import PIECE, Scheduler
from serving.local.settings import read_models
from tests.serving.servers import NAME, Server, free_ports
from tests.support import PICTURE, example_inputs, example_scenes, write_lines

LONG = "red cube " * 32
PAGE = "https://page.example"
CUBES = "How many cubes are there?"


def write_config(path, **bases):
    listed = (f'config {{ name: "{name}" base_path: "{base}" }}' for name, base in bases.items())
    return write_lines(path, ["model_config_list {", *listed, "}"])


@pytest.fixture(scope="module")
def server(exported, export_of, tmp_path_factory):
    folder = tmp_path_factory.mktemp("several")
    old = shutil.copytree(exported, folder / "old")
    shutil.rmtree(old / "1" / MODEL_FOLDER)  # as release 0.1 wrote it
    damaged = shutil.copytree(export_of("arithmetic"), folder / "damaged")
    (damaged / "1" / MODEL_FOLDER / "model.weights.h5").write_bytes(b"no weights")
    config = write_config(
        folder / "config",
        **{NAME: exported},
        old="old",
        sums=export_of("arithmetic"),
        damaged=damaged,
    )
    limits = "--max_request_work=2000", f"--allowed_origins={PAGE}"
    with Server(None, f"--model_config_file={config}", *limits) as running:
        yield running


def test_several_models_are_asked_by_name(server):
    def ask(name, **body):
        return requests.post(f"{server.targets['rest']}/v1/models/{name}:ask", json=body).json()

    assert ask("sums", question="2 * 4")["tree"]["text"] == "2 * 4"
    asked = {"question": "What color is the cube?", "ask_back": True, "feedback": "object #2"}
    new, old = (ask(name, scene=example_scenes()[0], **asked) for name in (NAME, "old"))
    assert (new["answer"], old["answer"], old["tree"]) == ("yellow", "yellow", None) and new["tree"]
    with Client(server.targets["grpc"], "sums") as client:
        assert client.answer("2 * 4").answer == "8"
    assert requests.get(f"{server.targets['rest']}/health").json() == {"ready": True}
    metrics = requests.get(f"{server.targets['rest']}/metrics").text
    assert 'glt_requests_total{method="predict",model="sums",status="OK"}' in metrics


@pytest.mark.parametrize("protocol", ["grpc", "rest"])
def test_a_client_declines_and_warns_as_the_model_does_locally(server, protocol):
    crowd = {"objects": example_scenes()[0]["objects"] * 3}
    with Client(server.targets[protocol], NAME) as client:
        off_topic, large = client.answer(["What is the capital of France?", CUBES], crowd)
    assert off_topic.declined and off_topic.answer is None and "at most 10" in large.declined


def test_too_much_work_is_refused_and_a_client_sends_it_in_halves(server):
    texts = [LONG] * 63 + [CUBES]
    with Client(server.targets["rest"], NAME, retries=0) as client:
        with pytest.raises(ServingError, match="over the limit of 2 s") as raised:
            client.predict(example_inputs(texts))
        assert raised.value.code == Code.RESOURCE_EXHAUSTED
        assert client.answer(texts, example_scenes()[0])[-1].answer == "2"


def test_one_question_can_be_too_much_work(server):
    scene = {"objects": [{"name": "mug"}] * 1200, "relations": [{}] * 20_000}
    response = requests.post(f"{server.url}:ask", json={"question": "mug " * 48, "scene": scene})
    assert response.status_code == 413 and "over the limit of 2 s" in response.text


def test_a_picture_with_an_endless_header_counts_as_the_largest():
    content, empty = PICTURE.read_bytes(), b"\0\0\0\0abCd" + zlib.crc32(b"abCd").to_bytes(4)
    padded = content[:33] + empty * 30_000 + content[33:]
    assert work.of_picture(content) < PIECE < work.of_picture(padded)


def test_damaged_weights_are_the_server_s_fault(server):
    url = f"{server.targets['rest']}/v1/models/damaged:ask"
    response = requests.post(url, json={"question": "2 * 4"})
    assert response.status_code == 500 and "weights.h5" not in response.text
    assert "weights.h5" in server.log()


def test_a_page_of_an_allowed_origin_may_read_its_answers(server):
    for send, status in ((requests.options, 204), (requests.post, 400)):
        response = send(f"{server.url}:ask", headers={"Origin": PAGE})
        assert (response.status_code, response.headers["Access-Control-Allow-Origin"]) == (
            status,
            PAGE,
        )
        refused = send(f"{server.url}:ask", headers={"Origin": "https://other.example"})
        assert refused.status_code == 403 and "Access-Control-Allow-Origin" not in refused.headers


def test_a_stalled_upload_is_given_up(server):
    with contextlib.closing(http.client.HTTPConnection(server.targets["rest"][7:])) as connection:
        headers = {"Content-Length": str(3 << 20)}
        connection.request("POST", f"/v1/models/{NAME}:ask", bytes(2 << 20), headers)
        assert b"stalled" in connection.getresponse().read()


def test_pieces_and_large_json_keep_each_row_in_its_place(server):
    inputs = example_inputs(["How many things are there?"] * 1500)
    with Client(server.targets["rest"], NAME) as client:
        assert client.predict(inputs)["answer"].tolist() == [b"5", b"3"] * 750
        few = {name: values[:4] for name, values in inputs.items()}
        assert client.predict(few, "explain")["denotations"].shape == (4, 32, 32, 16)
        with pytest.raises(ServingError, match="evenly nested"):
            client.predict(inputs | {"objects": inputs["objects"].astype(str)})


@pytest.mark.parametrize(
    "encode",
    [base64.urlsafe_b64encode, base64.encodebytes, lambda x: base64.b64encode(x).rstrip(b"=")],
)
def test_any_form_of_base64(server, encode):
    row = {"question": CUBES, "image_bytes": {"b64": encode(PICTURE.read_bytes()).decode()}}
    body = {"signature_name": "from_image", "instances": [row]}
    assert (
        requests.post(f"{server.url}:predict", json=body).json()["predictions"][0]["answer"] == "2"
    )


def test_an_extra_column_is_ignored_and_a_false_label_is_named(server):
    columns = {name: to_json(values) for name, values in example_inputs([CUBES]).items()}
    body = json.dumps({"inputs": columns | {"id": [7]}})
    assert requests.post(f"{server.url}:predict", body).json()["outputs"]["answer"] == ["2"]
    response = requests.post(f"{server.url}:predict", body, headers={"Content-Encoding": "gzip"})
    assert response.status_code == 400 and "gzip" in response.text


def test_a_wrong_port_and_a_dead_proxy_are_named(server, monkeypatch):
    def cause(target):
        with Client(target, NAME, retries=0) as client, pytest.raises(ServingError) as raised:
            client.answer(CUBES, example_scenes()[0])
        return str(raised.value)

    assert "gRPC port" in cause(f"http://{server.targets['grpc']}")
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_ports(1)[0]}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert "http_proxy" in cause(server.targets["rest"])


def test_small_work_passes_large_work_which_stops_when_its_caller_has_gone():
    began, order = threading.Event(), []

    def endless():
        began.set()
        while not threading.Event().wait(0.01):
            interruption.check()

    async def run():
        scheduler = Scheduler(2)

        def start(call, work):
            return asyncio.create_task(scheduler.run(call, work, work))

        first = start(endless, 9 * PIECE)
        await asyncio.to_thread(began.wait)
        large, gone, medium, small = (
            start(functools.partial(order.append, work), work)
            for work in (2 * PIECE, 3 * PIECE, 9, 1)
        )
        await asyncio.gather(medium, small)
        assert sorted(order) == [1, 9]
        gone.cancel()
        first.cancel()
        await large
        scheduler.close()

    asyncio.run(run())
    assert order[2:] == [2 * PIECE]


def order_of_turns(works):
    """Their places in `works`, as one thread takes them. Each has its work as its rank."""
    order = []

    async def run():
        scheduler = Scheduler(1)
        calls = [functools.partial(order.append, place) for place in range(len(works))]
        await asyncio.gather(*map(scheduler.run, calls, works, works))
        scheduler.close()

    asyncio.run(run())
    return order


@pytest.mark.parametrize("smaller", [PIECE / 4, 2 * PIECE])
def test_large_requests_get_their_turns_however_many_smaller_ones_come(smaller):
    order = order_of_turns([1, 9 * PIECE, 9 * PIECE, *[smaller] * 100])
    assert order[1] == 3 and order.index(1) < order.index(2) <= 10


def test_small_requests_still_pass_a_long_queue_of_older_pieces():
    order = order_of_turns([*[PIECE] * 100, *[PIECE / 10] * 20])
    assert set(range(100, 120)) <= set(order[:23])


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("", "needs a model_config_list"),
        ("oops", "not a ModelServerConfig"),
        (
            'model_config_list { config { name: "a" base_path: "b" '
            "version_labels { key: 'c' } } }",
            "one version",
        ),
    ],
)
def test_a_faulty_list_of_models(tmp_path, config, cause):
    with pytest.raises(InputError, match=cause):
        read_models(write_lines(tmp_path / "config", [config]))

"""What both servers must do, seen through plain tensorflow-serving-api and HTTP calls."""

import base64
import concurrent.futures

import grpc
import numpy as np
import pytest
import requests
import tensorflow as tf
from tensorflow_serving.apis import (
    get_model_metadata_pb2,
    get_model_status_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
)

import glt_tf
from glt_tf.tasks.clevr.scenes import Scene
from serving import Client
from tests.serving.servers import KINDS, NAME, Server
from tests.support import example_inputs, example_scenes

QUESTIONS = ["How many cubes are there?", "What color is the cylinder?"]
ANSWERS = ["2", "gray"]


@pytest.fixture(scope="module", params=KINDS)
def server(request, exported):
    with Server(exported, "--enable_model_warmup=true", kind=request.param) as running:
        yield running


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server.targets["grpc"]) as opened:
        yield opened


def predict(channel, inputs=None, output_filter=(), **spec):
    request = predict_pb2.PredictRequest(
        model_spec={"name": NAME} | spec, output_filter=output_filter
    )
    for name, values in (example_inputs(QUESTIONS) | (inputs or {})).items():
        if values is not None:
            request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
    return prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, timeout=60)


def columns():
    inputs = {name: values.tolist() for name, values in example_inputs(QUESTIONS).items()}
    return inputs | {"question": QUESTIONS}


def test_predict_over_grpc(channel):
    response = predict(channel)
    assert [x.decode() for x in response.outputs["answer"].string_val] == ANSWERS
    assert min(response.outputs["confidence"].float_val) > 0.9
    spec = response.model_spec
    assert (spec.name, spec.version.value, spec.signature_name) == (NAME, 1, "serving_default")
    filtered = predict(channel, None, ["tokens"], signature_name="explain", version={"value": 1})
    assert list(filtered.outputs) == ["tokens"]
    assert tf.make_ndarray(filtered.outputs["tokens"])[0, :3].tolist() == [
        b"how",
        b"many",
        b"cubes",
    ]


@pytest.mark.parametrize(
    ("code", "mistake"),
    [
        ("NOT_FOUND", {"name": "other"}),
        ("NOT_FOUND", {"version": {"value": 7}}),
        ("FAILED_PRECONDITION", {"signature_name": "other"}),
        ("INVALID_ARGUMENT", {"inputs": {"objects": None}}),
        ("INVALID_ARGUMENT", {"inputs": {"extra": [1, 2]}}),
        ("INVALID_ARGUMENT", {"inputs": {"num_objects": [1.0, 2.0]}}),
        ("INVALID_ARGUMENT", {"inputs": {"num_objects": [1, 2, 3]}}),
        ("INVALID_ARGUMENT", {"inputs": {"objects": np.zeros((2, 6, 3), np.float32)}}),
        ("INVALID_ARGUMENT", {"output_filter": ["other"]}),
    ],
)
def test_grpc_status_codes(channel, code, mistake):
    with pytest.raises(grpc.RpcError) as raised:
        predict(channel, **mistake)
    assert raised.value.code().name == code


def test_metadata_and_status(server, channel):
    request = get_model_metadata_pb2.GetModelMetadataRequest(
        model_spec={"name": NAME}, metadata_field=["signature_def"]
    )
    response = prediction_service_pb2_grpc.PredictionServiceStub(channel).GetModelMetadata(request)
    found = get_model_metadata_pb2.SignatureDefMap()
    assert response.metadata["signature_def"].Unpack(found)
    assert set(found.signature_def["explain"].inputs) == {"question", "objects", "num_objects"}
    request = get_model_status_pb2.GetModelStatusRequest(model_spec={"name": NAME})
    (status,) = (
        model_service_pb2_grpc.ModelServiceStub(channel)
        .GetModelStatus(request)
        .model_version_status
    )
    assert (status.version, status.state) == (1, status.AVAILABLE)

    fine = {"error_code": "OK", "error_message": ""}
    assert requests.get(server.url).json() == {
        "model_version_status": [{"version": "1", "state": "AVAILABLE", "status": fine}]
    }
    metadata = requests.get(f"{server.url}/versions/1/metadata").json()
    assert metadata["model_spec"] == {"name": NAME, "signature_name": "", "version": "1"}
    signature = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]
    assert signature["inputs"]["question"]["dtype"] == "DT_STRING"


def test_predict_over_rest_by_column_and_by_row(server):
    inputs = columns()
    outputs = requests.post(f"{server.url}:predict", json={"inputs": inputs}).json()["outputs"]
    assert outputs["answer"] == ANSWERS
    rows = [{name: values[row] for name, values in inputs.items()} for row in (0, 1, 1)]
    rows[2]["question"] = {"b64": base64.b64encode(b"\xff").decode()}
    reply = requests.post(f"{server.url}/versions/1:predict", json={"instances": rows}).json()
    assert [row["answer"] for row in reply["predictions"]] == [*ANSWERS, ""]
    assert "UTF-8" in reply["predictions"][2]["error"]


@pytest.mark.parametrize(
    ("status", "route", "body"),
    [
        (404, "x:predict", {"inputs": columns()}),
        (404, "/versions/7:predict", {"inputs": columns()}),
        (400, ":guess", {"inputs": columns()}),
        (400, ":predict", {"inputs": columns(), "signature_name": "other"}),
        (400, ":predict", {"inputs": {"question": QUESTIONS}}),
        (400, ":predict", {"inputs": columns() | {"question": [1, 2]}}),
        (400, ":predict", {"inputs": columns() | {"num_objects": [1.5, 2]}}),
        (400, ":predict", {"inputs": columns() | {"num_objects": [2**40, 2]}}),
        (400, ":predict", {"inputs": columns() | {"objects": [[[0.0]], []]}}),
        (400, ":predict", {"instances": []}),
        (400, ":predict", {"instances": [1], "inputs": [1]}),
        (400, ":predict", [1]),
        (400, ":predict", None),
    ],
)
def test_rest_status_codes(server, status, route, body):
    response = requests.post(server.url + route, json=body)
    assert response.status_code == status
    assert response.json()["error"]


def test_concurrent_requests_of_different_shapes_get_their_own_answers(server):
    objects = example_scenes()[0]["objects"]
    scenes = [Scene.from_record({"objects": objects[: n % 7]}).objects() for n in range(120)]
    questions = [
        f"How many {noun} are there?" for noun in ("things", "cubes", "balls", "cylinders")
    ] * 30
    expected = [a.answer for a in glt_tf.load().answer(questions, scenes, trees=False)]
    with (
        Client(server.targets["grpc"], NAME) as client,
        concurrent.futures.ThreadPoolExecutor(24) as pool,
    ):
        assert [a.answer for a in pool.map(client.answer, questions, scenes)] == expected
    assert len(set(expected)) > 4


@pytest.mark.parametrize("protocol", ["grpc", "rest"])
def test_served_answers_equal_predicts_on_all_real_questions(
    server, protocol, real_data, command, tmp_path
):
    for questions, split in (
        ("clevr/questions/CLEVR_val_questions.json", "val"),
        ("clevr/questions/test_images_questions.json", "train"),
        ("closure", "val"),
        ("closure_few_shot", "train"),
    ):
        scenes = real_data / f"clevr/scenes/CLEVR_{split}_scenes.json"
        files = {"questions": real_data / questions, "scenes": scenes}
        local, served = tmp_path / "local.txt", tmp_path / "served.txt"
        assert command("predict", output=local, **files).status == 0
        target = server.targets[protocol]
        assert (
            command("serving.client", target=target, model_name=NAME, output=served, **files).status
            == 0
        )
        assert served.read_text() == local.read_text()
        assert len(served.read_text().split()) >= 252

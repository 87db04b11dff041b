import http.server
import itertools
import json
import subprocess
import sys
import threading

import numpy as np
import pytest
import trustme

import glt_tf
from glt_tf.data.objects import Objects
from glt_tf.tasks.clevr.scenes import SceneFile
from serving import Client, Code, ServingError, Tls, UnfinishedError, runner
from serving.output import write_answers
from tests.serving.servers import NAME, Server, free_ports
from tests.support import CHECKOUT, QUESTIONS, SCENES, example_scenes, write_lines

both = pytest.mark.parametrize("protocol", ["grpc", "rest"])
FILES = {"questions": QUESTIONS, "scenes": SCENES, "model_name": NAME}


@pytest.fixture(scope="module")
def server(light):
    with Server(light) as running:
        yield running


def many_questions(path, count):
    rows = itertools.cycle(QUESTIONS.read_text().splitlines())
    return write_lines(path, itertools.islice(rows, count))


@both
def test_the_class_answers_as_a_local_model_does(server, protocol):
    scene = example_scenes()[0]
    questions = ["How many zebra cubes?", "", 7, "Is there a ball?", "\ud800", "cube"] * 9
    scenes = [scene] * 5 + [Objects(np.ones((1, 3)), np.ones((1, 2)))]
    expected = glt_tf.load().answer(questions, scenes * 9, trees=False)
    with Client(server.targets[protocol], NAME, batch_size=2) as client:
        answers = client.answer(questions, scenes * 9)
        assert client.answer("How many things?", {"objects": []}).answer == "0"
        with pytest.raises(glt_tf.InputError, match="empty"):
            client.answer("?", scene)
    for answer, local in zip(answers, expected, strict=True):
        assert (answer.answer, answer.unknown_words) == (local.answer, local.unknown_words)
        assert answer.confidence == pytest.approx(local.confidence, abs=1e-4)
        assert bool(answer.error) == bool(local.error)


@both
def test_the_command_keeps_bad_rows_lines_and_names_mistakes(server, protocol, command, tmp_path):
    good = {"question": "How many cubes?", "image_index": 0}
    rows = [good, "{", good | {"question": ""}, good | {"image_index": 9}, good]
    flags = FILES | {"target": server.targets[protocol], "output": tmp_path / "out.txt"}
    flags["questions"] = write_lines(tmp_path / "q.jsonl", rows)
    result = command("serving.client", **flags)
    assert result.status == 0 and "line 3: the question is empty" in result.err
    nobody = {"grpc": "", "rest": "http://"}[protocol] + f"127.0.0.1:{free_ports(1)[0]}"
    for status, cause, change in (
        (2, "NOT_FOUND", {"model_name": "other"}),
        (2, "NOT_FOUND", {"model_version": 5}),
        (2, "overwritten", {"output": flags["questions"]}),
        (1, "UNAVAILABLE", {"target": nobody, "retries": 1}),
    ):
        result = command("serving.client", **flags | change)
        assert (result.status, result.err.count("\n")) == (status, 1) and cause in result.err
    assert flags["output"].read_text() == "2\n\n\n\n2\n"


@pytest.mark.parametrize(("protocol", "name"), [("grpc", "out.txt"), ("rest", "out.jsonl")])
def test_answers_outlive_the_server_and_the_rest_resumes(server, protocol, name, command, tmp_path):
    questions, output = many_questions(tmp_path / "q.jsonl", 400), tmp_path / name
    target = server.targets[protocol]

    def ask(rows):
        for number, row in enumerate(client.answer_rows(rows, SceneFile(SCENES))):
            if number == 50:
                server.kill()
            yield row

    def answers(path):
        lines = path.read_text().splitlines()
        return [json.loads(x)["answer"] for x in lines] if path.suffix == ".jsonl" else lines

    with Client(target, NAME, batch_size=4, retries=1) as client:
        with pytest.raises(ServingError, match="of 400 answers; --resume"):
            write_answers(questions, output, ask, resume=False)
        with pytest.raises(UnfinishedError) as raised:
            client.answer(["cubes"] * 3, example_scenes()[0])
        assert [answer.answer for answer in raised.value.answers] == [None] * 3
    server.start()
    command("predict", questions=questions, scenes=SCENES, output=tmp_path / "local.txt")
    kept, expected = answers(output), answers(tmp_path / "local.txt")
    assert kept[:64] == expected[:64] and len(kept) == 400 and not any(kept[200:])
    # A mark that only a kept line can still hold.
    output.write_text(output.read_text().replace(expected[0], "kept", 1))
    flags = FILES | {"target": target, "output": output, "resume": True}
    assert command("serving.client", **flags).status == 2  # other questions
    assert command("serving.client", **flags | {"questions": questions}).status == 0
    assert answers(output) == ["kept", *expected[1:]]


def test_ctrl_c_keeps_the_finished_answers(server, tmp_path):
    def ask(rows):
        yield from itertools.islice(client.answer_rows(rows, SceneFile(SCENES)), 7)
        raise KeyboardInterrupt

    output = tmp_path / "out.txt"
    with Client(server.targets["grpc"], NAME) as client, pytest.raises(KeyboardInterrupt):
        write_answers(many_questions(tmp_path / "q.jsonl", 10), output, ask, resume=False)
    assert [bool(line) for line in output.read_text().splitlines()] == [True] * 7 + [False] * 3


@pytest.mark.parametrize(("status", "calls"), [(503, 4), (429, 1), (400, 1), (500, 1), (504, 1)])
def test_only_an_unavailable_server_is_tried_again(status, calls, monkeypatch):
    seen = []

    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_error(status)

    monkeypatch.setattr(runner, "FIRST_PAUSE", 0.001)
    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as refusing:
        threading.Thread(target=refusing.serve_forever, args=(0.01,), daemon=True).start()
        client = Client(f"http://127.0.0.1:{refusing.server_port}", NAME, retries=3)
        with client, pytest.raises(ServingError, match=str(status)):
            client.predict({"question": ["cubes"]})
        refusing.shutdown()
    assert len(seen) == calls


def test_tls_in_both_directions(light, tmp_path):
    authority, stranger = trustme.CA(), trustme.CA()
    own, user = authority.issue_cert("127.0.0.1"), authority.issue_cert("user.example")
    fields = {"server_key": own.private_key_pem, "server_cert": own.cert_chain_pems[0]}
    fields["custom_ca"] = authority.cert_pem
    lines = [f"{name}: {json.dumps(pem.bytes().decode())}" for name, pem in fields.items()]
    config = write_lines(tmp_path / "ssl.config", [*lines, "client_verify: true"])
    pems = authority.cert_pem, user.cert_chain_pems[0], user.private_key_pem, stranger.cert_pem
    ca, cert, key, other_ca = paths = [tmp_path / f"{index}.pem" for index in range(4)]
    for pem, path in zip(pems, paths, strict=True):
        pem.write_to_path(path)

    def count(target, tls):
        with Client(target, NAME, retries=0, tls=tls) as client:
            return client.answer("How many cubes?", example_scenes()[0]).answer

    with Server(light, f"--ssl_config_file={config}") as server:
        for target in (server.targets["grpc"], server.targets["rest"].replace("http", "https")):
            assert count(target, Tls(ca, cert, key)) == "2"
            for wrong in (None, Tls(ca), Tls(other_ca, cert, key)):
                with pytest.raises(ServingError) as raised:
                    count(target, wrong)
                assert raised.value.code in (Code.UNAVAILABLE, Code.UNAUTHENTICATED)


def test_rest_needs_no_tensorflow(server, tmp_path):
    absent = ["tensorflow", "keras", "grpc", "google.protobuf", "numba", "scipy", "h5py"]
    script = f"import runpy, sys; sys.modules.update(dict.fromkeys({absent}));"
    script += "runpy.run_module('serving.client', run_name='__main__')"
    flags = FILES | {"target": server.targets["rest"], "output": tmp_path / "out.txt"}
    arguments = [f"--{name}={value}" for name, value in flags.items()]
    subprocess.run([sys.executable, "-c", script, *arguments], cwd=CHECKOUT, check=True)
    stored = [json.loads(line)["answer"] for line in QUESTIONS.read_text().splitlines()]
    assert flags["output"].read_text().split() == [str(answer) for answer in stored]

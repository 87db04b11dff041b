"""Commands, training and serving, on tiny random towers."""

import base64
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import requests

import glt_tf
import serving
from glt_tf.core.errors import InputError
from tests.serving.servers import NAME, Server
from tests.support import CHECKOUT, PICTURE, house
from tests.tasks.photos.graphs import write_graphs

ASKED = ["Is there a dog?", "What color is the cube?", "How many quokkas are on the left?"]


@pytest.fixture(scope="module")
def model(tiny):
    return glt_tf.load("photos", detector=tiny)


@pytest.fixture
def pictures(tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    house().save(folder / "house.jpg")
    shutil.copy(PICTURE, folder / "solids.png")
    return folder


def test_a_picture_is_encoded_once_for_all_its_questions(model, pictures):
    first = model.objects(pictures / "house.jpg")
    assert first.count == 48 and first.labels[0] == "the whole picture"
    assert model.objects(shutil.copy(pictures / "house.jpg", pictures / "copy.jpg")) is first
    shutil.copy(PICTURE, pictures / "house.jpg")
    assert model.objects(pictures / "house.jpg") is not first


def test_rows_in_a_batch_do_not_affect_each_other(model):
    requests = [glt_tf.Request(text, x) for text in (*ASKED, "?") for x in (house(), PICTURE)]
    together = list(model.respond(requests, ask_back=False))
    for request, answer in zip(requests, together, strict=True):
        (alone,) = model.respond([request], ask_back=False)
        assert (alone.answer, alone.error) == (answer.answer, answer.error)
        assert alone.confidence == pytest.approx(answer.confidence, abs=1e-3)
    assert together[-1].error == "the question is empty" and together[0].answer in ("yes", "no")


def test_what_is_no_picture_and_a_detector_that_does_not_suit_are_refused(model, tiny, tmp_path):
    with pytest.raises(InputError, match="needs a picture"):
        model.answer(ASKED[0], {"objects": []})
    with pytest.raises(InputError, match="for the model photos"):
        glt_tf.load(CHECKOUT / "glt_tf/pretrained/clevr", detector=tiny).objects(PICTURE)
    (file,) = shutil.copytree(tiny, tmp_path / "towers").glob("siglip*/model.safetensors")
    file.write_bytes(b"junk")
    with pytest.raises(InputError, match="damaged"):
        glt_tf.load("photos", detector=tmp_path / "towers").objects(PICTURE)
    file.unlink()
    with pytest.raises(InputError, match="glt detector fetch"):
        glt_tf.load(detector=tmp_path / "towers").objects(PICTURE)


def test_a_blank_or_tiny_picture_is_declined(model):
    for picture in (np.full((90, 90, 3), 200, np.uint8), house().resize((8, 8))):
        assert "blank, or too small" in model.answer("What room is this?", picture).declined


def without_weights(tmp_path):
    return {"HF_HUB_CACHE": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}


def test_without_the_weights_a_photograph_is_declined(pictures, tmp_path):
    rows = [
        {"question": "Is there a cube?", "image_filename": x} for x in ("house.jpg", "solids.png")
    ]
    (questions := tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    flags = f"--images={pictures}", f"--questions={questions}", f"--output={tmp_path}/a.jsonl"
    environment = os.environ | without_weights(tmp_path)
    command = [sys.executable, "-m", "glt_tf.predict", "--guess", *flags]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    photo, solids = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    assert (photo["answer"], solids["answer"]) == ("unknown", "yes")
    assert "glt detector fetch" in photo["declined"] and "1430 MB" in done.stderr


def test_a_server_never_downloads(pictures, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    image = base64.b64encode((pictures / "house.jpg").read_bytes()).decode()
    with Server(None) as server:
        body = {"question": ASKED[0], "image": image, "html": True}
        reply = requests.post(f"{server.targets['rest']}/v1/models/auto:ask", json=body).json()
    assert "glt detector fetch" in reply["declined"] and "glt detector fetch" in reply["html"]
    assert not list(tmp_path.glob("empty/**/*.json"))


def test_served_answers_equal_local_ones(model, tiny, command, tmp_path):
    assert not command("export", detector=tiny, export_dir=tmp_path).status
    requests_ = [glt_tf.Request(text, PICTURE) for text in (*ASKED, "Who is this?")]
    local = list(model.respond(requests_, trees=True, ask_back=False))
    with Server(tmp_path, "--enable_model_warmup") as server:
        with serving.Client(server.targets["grpc"], NAME) as client:
            served = list(client.respond(requests_, trees=True, ask_back=False))
            inputs = {"question": [x.question for x in requests_] + [""]}
            whole = client.predict(
                inputs | {"image_bytes": [PICTURE.read_bytes()] * 5}, "from_image"
            )
        image = base64.b64encode(PICTURE.read_bytes()).decode()
        asked = requests.post(f"{server.url}:ask", json={"question": ASKED[0], "image": image})
    for row, (own, other) in enumerate(zip(local, served, strict=True)):
        assert (own.answer, own.declined) == (other.answer, other.declined)
        assert own.confidence == pytest.approx(other.confidence, abs=1e-3)
        np.testing.assert_allclose(own.tree.denotation, other.tree.denotation, atol=1e-3)
        assert whole["answer"][row].decode() == ("" if own.declined else own.answer)
        assert whole["declined"][row].decode() == (own.declined or "")
    assert whole["error"][-1] == b"the question is empty"
    assert asked.json()["answer"] == local[0].answer and asked.json()["tree"]


def test_tuning_teaches_a_users_own_answers(tiny, command, pictures, tmp_path):
    rows = [
        {"question": "What is this?", "image_filename": name, "answer": "A Sprocket"}
        for name in ("house.jpg", "solids.png", "lost.png")
    ]
    (questions := tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    flags = {
        "questions": questions,
        "images": pictures,
        "detector": tiny,
        "model_dir": tmp_path / "run",
    }
    short = {"batch_size": 8, "max_examples": 160, "average_decay": 0}
    result = command("train", "--flagfile=configs/photos.flags", **flags, **short)
    assert not result.status and "line 3" in result.err
    tuned = glt_tf.load(tmp_path / "run", detector=tiny)
    assert tuned.answer("What is this?", house()).answer == "sprocket"
    before = glt_tf.load("photos", detector=tiny).model.reader.first.kernel
    np.testing.assert_array_equal(before, tuned.model.reader.first.kernel)
    assert glt_tf.evaluate_model(tuned, rows[:2], pictures)["accuracy"] == 1


@pytest.mark.slow
def test_the_first_stage_learns_to_read(tiny, command, tmp_path):
    flags = {"data_dir": write_graphs(tmp_path), "detector": tiny, "model_dir": tmp_path / "run"}
    result = command(
        "train", "--flagfile=configs/photos_language.flags", max_examples=38400, **flags
    )
    assert not result.status, result.err
    model = glt_tf.load(tmp_path / "run", detector=tiny)
    assert model.answer("How many dogs are there?", PICTURE).tree.module == "COUNT"

"""Stories, arithmetic and asking back, through a real server: the same as the local model."""

import dataclasses
import json

import pytest

import glt_tf
from serving import Client
from tests.serving.servers import NAME, Server
from tests.support import CHECKOUT, SCENES, example_scenes

STORY = CHECKOUT / "examples" / "story.txt"


def assert_same(served, local):
    for found, expected in zip(served, local, strict=True):
        assert found.confidence == pytest.approx(expected.confidence, abs=1e-3)
        assert bool(found.error) == bool(expected.error)
        unshared = {"confidence": None, "error": None, "tree": None, "attention": ()}
        assert dataclasses.replace(found, **unshared) == dataclasses.replace(expected, **unshared)


def test_stories(command, export_of, tmp_path):
    long = (
        "Fred went to the garden. "
        + "Mary went to the office.\n" * 200
        + "Julie moved to the\nkitchen."
    )
    rooms = (
        "1 The master bedroom is north of the kitchen.\n2 The guest bedroom is north of the office."
    )
    rows = [
        ("Where is he?", STORY.read_text(), None),
        ("Where is he?", STORY.read_text(), "John, please"),
        ("Where is Julie?", long, None),
        ("What is the bedroom north of?", rooms, None),
        ("What is the bedroom north of?", rooms, "guest"),
        ("?", rooms, None),
        ("Why?", "Zoe slept.", None),
    ]
    texts, stories, replies = map(list, zip(*rows, strict=True))
    local = glt_tf.load("ibabi").answer(texts, stories, replies)
    with Server(export_of("ibabi")) as server:
        for target in server.targets.values():
            with Client(target, NAME) as client:
                assert_same(client.answer(texts, stories, replies), local)
                feedback = [reply or "" for reply in replies]
                raw = client.predict({"story": stories, "question": texts, "feedback": feedback})
            assert [text.decode() for text in raw["text"][:-1]] == [
                a.clarification or a.answer or "" for a in local[:-1]
            ]
            assert raw["is_question"][:-1].tolist() == [bool(a.clarification) for a in local[:-1]]
            assert local[-1].declined
        flags = {"target": server.targets["grpc"], "model_name": NAME}
        result = command(
            "serving.client", story=STORY, question="Where is he?", feedback="John", **flags
        )
        assert "Model: Who is he?\nReply: John\nAnswer: hallway" in result.out
        (tmp_path / "q.txt").write_text("1 Mary went to the office.\n2 Where is she?\n")
        command("serving.client", questions=tmp_path / "q.txt", output=tmp_path / "out", **flags)
        assert (tmp_path / "out").read_text() == "office\n"


def test_arithmetic(command, export_of, tmp_path):
    texts = ["2+3*4", "9 x 9 + 1 =", "7", "1 - 1"]
    with Server(export_of("arithmetic")) as server, Client(server.targets["rest"], NAME) as client:
        assert_same(client.answer(texts), glt_tf.load("arithmetic").answer(texts))
        (tmp_path / "q.txt").write_text("\n".join(texts))
        flags = {"target": server.targets["grpc"], "model_name": NAME, "output": tmp_path / "out"}
        command("serving.client", questions=tmp_path / "q.txt", **flags)
    assert (tmp_path / "out").read_text() == "14\n82\n7\n\n"


def test_asking_back_and_spelling(command, export_of):
    rows = [
        ("What colr is the cube?", None),
        ("What colr is the cube?", "the lrage one"),
        ("There is a sphere; how many things are behind it?", "the front one"),
        ("What is the brown cube made of?", None),
        ("Which color is the leftmost item, zebra?", None),
        ("", None),
    ]
    (texts, replies), scene = map(list, zip(*rows, strict=True)), example_scenes()[0]
    local = glt_tf.load("clevr_humans").answer(texts, scene, replies)
    assert [bool(answer.answer) for answer in local] == [False, True, True, False, False, False]
    with Server(export_of("clevr_humans")) as server:
        for target in server.targets.values():
            with Client(target, NAME) as client:
                assert_same(client.answer(texts, scene, replies), local)
        flags = {"target": target, "model_name": NAME, "scenes": SCENES, "image_index": 0}
        result = command("serving.client", "--json", question=texts[0], **flags)
    assert json.loads(result.out)["clarification"] == local[0].clarification

"""The generator's scenes are read as they are written, and its questions are well formed."""

import collections
import itertools
import os
import subprocess
import sys

import pytest

from glt_tf.tasks.any_scene import roles
from glt_tf.tasks.any_scene.formats import read_scene
from glt_tf.tasks.any_scene.generator import english, questions, wordings
from glt_tf.tasks.any_scene.generator.labels import SLOTS


@pytest.fixture(scope="module")
def invented():
    return list(itertools.islice(questions.invent("test"), 300))


def test_a_seed_gives_the_same_in_every_process():
    code = (
        "import itertools; from glt_tf.tasks.any_scene.generator.questions import invent; "
        "print(ascii(list(itertools.islice(invent('same'), 40))))"
    )
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": x}
        )
        for x in "12"
    ]
    assert outputs[0] == outputs[1]


def test_scenes_keep_their_keys_values_and_relations(invented):
    for record, asked in invented:
        scene = read_scene(record)
        assert [thing.name for thing in scene.things] == [x["name"] for x in record["objects"]]
        stored = {relation.name for relation in scene.relations}
        assert stored == {relation["name"] for relation in record["relations"]}
        for question in asked:
            for piece in question.pieces:
                for key in (piece.key, piece.other_key):
                    assert key in ("", *scene.columns) or key[0] == "<", question
                assert all(x in stored or x[0] == "<" for x, _ in piece.relations), question
                if piece.role == "bound":
                    assert scene.columns[piece.key].quantities, question
            if question.asked in scene.columns and question.reading in roles.LABELS:
                values = {x for own in scene.columns[question.asked].values for x in own}
                assert values.issuperset(question.answer), question


def test_every_role_and_reading_is_taught_in_balance(invented):
    asked = [question for _, own in invented for question in own]
    pieces = [piece for question in asked for piece in question.pieces]
    assert {piece.role for piece in pieces} == set(roles.ROLES) - {roles.JOINED}
    assert all(piece.text and not set(piece.text) & set("^|[]{}") for piece in pieces)
    assert all(piece.text != "#" or piece.role == roles.SILENT for piece in pieces)
    assert all("<alien>" not in repr(question) for question in asked)
    readings = collections.Counter(question.reading for question in asked)
    assert set(readings) == set(roles.READINGS) - {"majority"}  # "commonest" without a key
    assert 0.04 < readings["decline"] / len(asked) < 0.1
    answers = collections.Counter(question.answer for question in asked)
    assert 0.75 < answers["yes",] / answers["no",] < 1.33


def test_some_scenes_have_many_keys_and_objects(invented):
    objects = [record["objects"] for record, _ in invented if not record.get("photograph")]
    keys = [{key for own in found for key in own["attributes"]} for found in objects]
    assert sum(len(own) >= 12 for own in keys) > 10
    assert max(map(len, objects)) >= 18


def test_every_domain_names_keys_and_relations_that_exist():
    keys, relations = english.written("keys"), english.written("relations")
    for section in english.written("domains").values():
        for name, groups in section.items():
            for group in groups:
                assert set(group.get("keys", "").split()) <= set(keys), name
                for link in group.get("links", "").split():
                    relation, at = link.split(":")
                    assert relation in relations and int(at) < len(groups), name


def _slots(wording):
    for part in (part for run in wording.runs for part in run.parts):
        if isinstance(part, wordings.Slot):
            yield part
        elif isinstance(part, wordings.Wording | wordings.Bracket):
            yield from _slots(part.inside if isinstance(part, wordings.Bracket) else part)


def test_every_wording_names_rules_that_exist():
    found = [questions.frames(kind) for kind in english.written("questions")]
    found += [
        wordings.parse(x) for key in english.written("keys").values() for x in key.get("ask", ())
    ]
    for table, rules in english.written("phrases").items():
        for name in rules if table != "usual" else ():
            found.append(wordings.rule(name) if table == "shared" else wordings.rule(table, name))
    for slot in (slot for wording in found for slot in _slots(wording)):
        if slot.name == "other":
            wordings.rule(slot.form or "argument")
        elif slot.name not in SLOTS and slot.name[0].islower():
            wordings.rule(slot.name, slot.form)

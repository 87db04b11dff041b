import json

import pytest

from glt_tf.core.errors import InputError
from glt_tf.tasks.clevr.programs import Step, execute, second_reading
from glt_tf.tasks.clevr.questions import read_questions
from glt_tf.tasks.clevr.scenes import Scene, SceneFile
from tests.support import example_scenes


@pytest.mark.parametrize(
    ("questions", "split", "count"),
    [
        ("closure", "val", 2097),
        ("closure_few_shot", "train", 252),
        ("clevr/questions/test_images_questions.json", "train", 400),
    ],
)
def test_every_stored_answer_is_reproduced(real_data, questions, split, count):
    scenes = SceneFile(real_data / f"clevr/scenes/CLEVR_{split}_scenes.json")
    rows = list(read_questions(real_data / questions, with_programs=True))
    assert len(rows) == count
    for row in rows:
        scene = scenes.scene(row.image_index)
        assert execute(row.program, scene) == row.answer, row.place
        if row.alternative_answer:
            assert execute(second_reading(row.program), scene) == row.alternative_answer, row.place


def test_positions_give_the_stored_relations(real_data):
    for record in json.loads((real_data / "clevr/scenes/CLEVR_train_scenes.json").read_text())[
        "scenes"
    ]:
        scene = Scene.from_record(record)
        for relation, lists in record["relationships"].items():
            assert [sorted(scene.related(i, relation)) for i in range(len(scene))] == lists


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (Step("unique", (0,), ()), "needs one object and has 5"),
        (Step("explode", (0,), ()), "unknown function"),
        (Step("count", (4,), ()), "step 1"),
        (Step("filter_color", (0,), ("red",)), "does not end in an answer"),
    ],
)
def test_a_faulty_program_is_an_input_error(step, message):
    with pytest.raises(InputError, match=message):
        execute([Step("scene", (), ()), step], Scene.from_record(example_scenes()[0]))

"""Every flag has an effect or is refused, and stored runs go on regardless."""

import copy
import dataclasses
import json
import re

import pytest

import glt_tf
from glt_tf.commands import train as train_command
from glt_tf.models.saved import ModelSpec
from glt_tf.training import run_folder
from tests.support import CHECKOUT, QUESTIONS, SCENES

FILES = {"questions": QUESTIONS, "scenes": SCENES, "max_examples": 1, "learning_rate": 1e-9}
RECIPES = sorted(x.name for x in CHECKOUT.glob("configs/*.flags") if "detector" not in x.name)


def test_help_lists_every_flag_once_under_its_topic(command):
    sections = command("train", "--help").out.split("\n\n")
    listed = [
        (name, section.partition("\n")[0])
        for section in sections
        for name in re.findall(r"^  --(?:\[no\])?(\w+):", section, re.MULTILINE)
    ]
    assert sorted(name for name, _ in listed) == sorted([*train_command.FLAGS, "flagfile"])
    without_topic = {name for name, heading in listed if not heading.endswith(":")}
    assert without_topic == {
        "model_dir", "flagfile", "plugins", "backend", "mixed_precision", "distribute"
    }  # fmt: skip
    assert ("arithmetic_split", "Data for --task=arithmetic:") in listed
    assert ("hops", "Model for --architecture=can, span_can, open_can:") in listed
    assert ("max_restarts", "Restarts:") in listed


def test_data_settings_take_the_fields_of_their_task():
    settings = glt_tf.DataSettings(task="ibabi", ratio=0.25)
    assert copy.deepcopy(settings) == settings and settings.ratio == 0.25
    with pytest.raises(glt_tf.InputError, match="ratio is 2"):
        dataclasses.replace(settings, ratio=2)
    with pytest.raises(TypeError, match="ratio"):
        glt_tf.DataSettings(task="arithmetic", ratio=0.25)


@pytest.mark.parametrize(
    "flags",
    [
        "--crisp_sets=0.1 --task=arithmetic",
        "--module_prior=0.1 --task=arithmetic",
        "--visual_anchor_only --task=arithmetic",
        "--stop_words=the --task=arithmetic",
        "--crisp_sets=0.1 --architecture=transformer",
        "--attention_prior=0.1 --flagfile=configs/ibabi.flags",
        "--head_compares --architecture=transformer",
        "--head_compares --nohead_counts",
        "--head_compares --flagfile=configs/any_scene_tune.flags",
        "--visual_anchor_only --modules=SKIP,UNION",
        "--hops=2",
        "--noread_feedback --flagfile=configs/ibabi.flags",
        "--ratio=0.1",
        "--generated_stories=5 --flagfile=configs/ibabi.flags",
        "--glossary=words.json --flagfile=configs/any_scene.flags",
        "--hidden_size=32 --init_from=clevr",
        "--hidden_size=64 --init_from=arithmetic --task=arithmetic",
        "--modules=VISUAL --init_from=clevr",
        "--architecture=transformer --init_from=clevr",
        "--stop_words= --init_from=clevr",
        "--noscene_context --init_from=clevr_humans",
        "--hops=2 --init_from=ibabi --task=ibabi",
        "--milestones=5:0.5 --init_from=clevr",
        "--earlier_splits=0.1",
        "--learning_rate=0.1 --attach_fraction=1",
    ],
)
def test_a_flag_without_effect_is_refused_by_name(command, tmp_path, flags):
    result = command("train", *flags.split(), model_dir=tmp_path / "run", validation_size=5)
    name = re.match(r"--(?:no)?(\w+)", flags)[1]
    assert result.status == 2 and result.err.startswith(f"error: --{name} would have no effect: ")
    assert not (tmp_path / "run").exists()


def test_python_and_a_line_added_to_a_flag_file_are_refused_too(command, tmp_path):
    sums = glt_tf.DataSettings(task="arithmetic", validation_size=5)
    with pytest.raises(glt_tf.InputError, match="crisp_sets would have no effect"):
        glt_tf.train_model(
            tmp_path, settings=glt_tf.TrainSettings(crisp_sets=1), data_settings=sums
        )
    edited = tmp_path / "arithmetic_easy_transformer.flags"
    edited.write_text((CHECKOUT / "configs" / edited.name).read_text() + "--crisp_sets=1\n")
    result = command("train", flagfile=edited, model_dir=tmp_path / "run")
    assert result.err.startswith("error: --crisp_sets would")


@pytest.mark.parametrize(
    "flags",
    [
        *(f"--flagfile=configs/{name}" for name in RECIPES),
        "--flagfile=configs/closure.flags --init_from=clevr",
        "--flagfile=configs/closure.flags --architecture=transformer --nohead_compares",
        "--flagfile=configs/any_story.flags --init_from=any_story",
        "--task=arithmetic --crisp_sets=0 --stop_words=",
        "--init_from=clevr --position_size=2 --modules=visual,skip,union,intersection",
    ],
)
def test_bundled_recipes_and_harmless_flags_are_not_refused(command, tmp_path, flags):
    """A folder that is taken is found just after the settings have been checked."""
    (tmp_path / "notes.txt").touch()
    assert "neither empty nor" in command("train", *flags.split(), model_dir=tmp_path).err


def test_a_trained_model_gains_the_comparison_and_answers_as_before(command, tmp_path):
    flags = {"init_from": "clevr_humans", "model_dir": tmp_path} | FILES
    assert command("train", "--head_compares", **flags).out
    old, new = glt_tf.load("clevr_humans"), glt_tf.load(tmp_path)
    assert new.model.head.compares and not old.model.head.compares
    batch, _ = glt_tf.load_data(
        glt_tf.DataSettings(questions=str(QUESTIONS), scenes=str(SCENES)),
        vocabulary=ModelSpec.read(tmp_path).vocabulary,
    ).validation.batch(slice(None))
    assert new.model(batch).numpy() == pytest.approx(old.model(batch).numpy(), abs=1e-3)


def test_a_trained_model_takes_visual_anchor_only(command, tmp_path):
    command("train", "--visual_anchor_only", init_from="clevr", model_dir=tmp_path, **FILES)
    assert glt_tf.load(tmp_path).model.visual.anchor_only


def test_a_stored_run_goes_on_with_ignored_flags_and_unpinned_vectors(command, tmp_path):
    """Release 0.1 stored such a run for these flags, with word vectors that name no revision."""
    flags = {"init_from": "clevr_humans", "model_dir": tmp_path} | FILES
    assert command("train", **flags).status == 0
    progress, arrays = run_folder.read_checkpoint(tmp_path)
    run_folder.save_checkpoint(tmp_path, dataclasses.replace(progress, step=0), arrays)
    stored = tmp_path / run_folder.SETTINGS_FILE
    more = {"word_vectors": "hf:owner/model", "earlier_splits": 0.1}
    stored.write_text(json.dumps(json.loads(stored.read_text()) | more))

    ignored = "--head_compares", "--hidden_size=8", "--earlier_splits=0.1"
    other = command("train", *ignored, word_vectors="hf:owner/other@1234", **flags)
    assert "holds another run (word_vectors" in other.err
    result = command("train", *ignored, word_vectors="hf:owner/model@1234", **flags)
    assert result.status == 0 and "--head_compares is passed over" in result.err
    assert run_folder.read_checkpoint(tmp_path)[0].step == 1

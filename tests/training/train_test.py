import dataclasses
import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import glt_tf
from glt_tf.core.errors import DivergedError, InputError
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.layers import split_prior
from glt_tf.models.config import GLTConfig
from glt_tf.models.kernel_backend import KernelBackend
from glt_tf.models.saved import ModelSpec, find_model
from glt_tf.tasks.clevr.file_data import file_data, find_training_file
from glt_tf.tasks.clevr.scenes import SceneFile
from glt_tf.training import run_folder
from glt_tf.training.replicas import Replicas
from glt_tf.training.restarts import Restarts
from glt_tf.training.run import train
from glt_tf.training.settings import DataSettings, TrainSettings
from glt_tf.training.trainer import Trainer
from tests.support import CHECKOUT, SCENES, SMALL, example_scenes, write_features, write_lines
from tests.training.runs import SETTLING, SHORT, final_state

GENERATED = DataSettings(validation_size=90)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_learns_from_generated_questions_and_logs_to_tensorboard(tmp_path):
    settings = TrainSettings(max_examples=120_000, learning_rate=3e-3, validate_every=300)
    progress = train(tmp_path, settings=settings, data_settings=DataSettings(validation_size=900))
    questions = [f"What {name} is the cylinder?" for name in ("color", "size", "material")]
    model = glt_tf.load(tmp_path)
    answers = [a.answer for scene in example_scenes() for a in model.answer(questions, scene)]
    assert answers == ["green", "large", "rubber", "gray", "small", "metal"]
    events = EventAccumulator(str(tmp_path / "logs")).Reload()
    assert [event.step for event in events.Tensors("validation/accuracy")] == [300, 600, 900, 938]
    assert progress.step == 938


def test_tensorboard_starts():
    subprocess.run([sys.executable, "-m", "tensorboard.main", "--version"], check=True)


@pytest.mark.slow
def test_a_run_stopped_again_and_again_ends_as_an_unbroken_one(tmp_path, data_dir):
    flags = [f"--data_dir={data_dir}", "--dropout=0.1", "--hidden_size=20", "--batch_size=16"]
    flags += ["--max_examples=9600", "--validate_every=20", "--curriculum_patience=30"]
    flags += ["--backend=kernel", "--attach_fraction=0.9", "--validation_size=50"]

    def start(name):
        return subprocess.Popen(
            [sys.executable, "-m", "glt_tf.train", *flags, f"--model_dir={tmp_path / name}"],
            cwd=CHECKOUT,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def step():
        checkpoint = run_folder.read_checkpoint(tmp_path / "broken")
        return checkpoint[0].step if checkpoint else 0

    for stop, status in ((signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGKILL, -9)):
        before, process = step(), start("broken")
        while step() < before + 40 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(stop)
        errors = process.communicate()[1]
        assert process.returncode == status, errors
        assert "Traceback" not in errors
    assert 120 <= step() < 600
    for name in ("broken", "whole"):  # Not in this process, whose oneDNN setting may differ.
        process = start(name)
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert final_state(tmp_path / "broken") == final_state(tmp_path / "whole")


def test_the_seed_decides_a_generated_run(tmp_path, monkeypatch):
    monkeypatch.setattr("glt_tf.data.training_data.BLOCK_SIZE", 900)
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        train(tmp_path / name, SMALL, dataclasses.replace(SHORT, seed=seed), GENERATED)
    assert final_state(tmp_path / "first") == final_state(tmp_path / "again")
    assert final_state(tmp_path / "first")[1] != final_state(tmp_path / "other")[1]


def test_backends_train_the_same_model(tmp_path, files, plain_run):
    train(tmp_path, SMALL, SHORT, files, backend="graph")
    kernel, graph = (run_folder.read_checkpoint(folder)[1] for folder in (plain_run, tmp_path))
    np.testing.assert_allclose(kernel["weights"], graph["weights"], atol=2e-4)
    assert np.abs(kernel["weights"] - kernel["average"]).max() > 2e-4  # They did move.


def test_nothing_is_overwritten(tmp_path, files, data_dir, plain_run):
    run = shutil.copytree(plain_run, tmp_path / "run")
    finished = run_folder.read_checkpoint(run)[0]
    before = contents(run), contents(data_dir)
    assert train(run, SMALL, SHORT, files) == finished
    with pytest.raises(InputError, match="seed is 0, not 1"):
        train(run, SMALL, dataclasses.replace(SHORT, seed=1), files)
    with pytest.raises(InputError, match=r"another run \(data is"):
        train(run, SMALL, SHORT, DataSettings(validation_size=50))
    with pytest.raises(InputError, match="neither empty nor a training run"):
        train(data_dir, SMALL, SHORT, files)
    with run_folder.claim(run, {}, {}), pytest.raises(InputError, match="another process"):
        train(run, SMALL, SHORT, files)
    assert (contents(run), contents(data_dir)) == before
    (run / "checkpoint.npz").unlink()
    with pytest.raises(InputError, match="missing or damaged"):
        train(run, SMALL, SHORT, files)


def test_a_nan_stops_the_run_and_keeps_the_last_checkpoint(tmp_path, files, monkeypatch):
    gradients = KernelBackend.gradients

    def with_a_nan_at_step_13(self, batch, answers, regularizers, seed, first_row):
        if seed == 12:
            batch.objects[0, 0, 0] = np.nan
        return gradients(self, batch, answers, regularizers, seed, first_row)

    monkeypatch.setattr(KernelBackend, "gradients", with_a_nan_at_step_13)
    with pytest.raises(DivergedError, match="at step 13; the checkpoint from step 10 is intact"):
        train(tmp_path, SMALL, SHORT, files)
    assert run_folder.read_checkpoint(tmp_path)[0].step == 10
    monkeypatch.undo()
    assert train(tmp_path, SMALL, SHORT, files).step == 20


def test_the_kept_weights_are_the_best_not_the_last(tmp_path, files):
    wrecking = TrainSettings(
        init_from="clevr", max_examples=480, batch_size=16, validate_every=1, learning_rate=1.0,
        warmup_steps=1000, decay_fraction=0, average_decay=0,
    )  # fmt: skip
    late = dataclasses.replace(wrecking, keep_best_from=0.9)
    assert train(tmp_path / "late", settings=late, data_settings=files).best_step >= 27
    tmp_path /= "best"
    assert train(tmp_path, settings=wrecking, data_settings=files).best_step < 20
    assert glt_tf.load(tmp_path).answer("How many cubes?", example_scenes()[0]).answer == "2"


def test_fine_tuning_adds_words_and_answers(tmp_path):
    row = {"question": "Which crate looks heavy?", "image_index": 0, "answer": "both"}
    questions = write_lines(tmp_path / "q.jsonl", [row, row | {"image_index": 1}] * 2)
    parent = shutil.copytree(find_model("clevr"), tmp_path / "parent")
    settings = TrainSettings(init_from=str(parent), max_examples=4, batch_size=4)
    data = DataSettings(questions=str(questions), scenes=str(SCENES))
    train(tmp_path / "run", settings=settings, data_settings=data)
    shutil.rmtree(parent)
    assert train(tmp_path / "run", settings=settings, data_settings=data).step == 1
    model = glt_tf.load(tmp_path / "run")
    assert model.spec.vocabulary.answers[-1] == "both"
    answer = model.answer(["What color is the cylinder?", row["question"]], example_scenes()[0])
    assert (answer[0].answer, answer[1].unknown_words) == ("green", ())


def test_feature_files_train_and_answer(tmp_path, command):
    features = write_features(tmp_path / "f.h5", [3, 0, 10, 5])
    rows = [{"question": "How many?", "image_index": i, "answer": i} for i in range(4)]
    questions = write_lines(tmp_path / "q.jsonl", rows * 4)
    source = {"questions": questions, "features": features}
    small = {"hidden_size": 20, "attention_heads": 2, "head_size": 8, "max_examples": 300}
    run = tmp_path / "run"
    trained = command("train", "--flagfile=configs/paper.flags", model_dir=run, **source, **small)
    assert trained.status == 0, trained.err
    assert command("predict", model=run, output=tmp_path / "out.txt", **source).status == 0
    lines = (tmp_path / "out.txt").read_text().splitlines()
    assert len(lines) == 16
    asked = command(
        "ask", "--json", model=run, features=features, image_index=0, question="How many"
    )
    assert json.loads(asked.out)["answer"] == lines[0]
    wrong = command("ask", model=run, scenes=SCENES, image_index=0, question="How many?")
    assert (wrong.status, "trained on region features" in wrong.err) == (2, True)


def test_validation_scenes_are_held_out_of_training(data_dir):
    scenes = SceneFile(find_training_file(data_dir, "scenes"))
    questions = find_training_file(data_dir, "questions")
    data = file_data(Vocabulary.build((), ()), 50, questions, scenes)
    training = data.make_block(0)
    assert len(training) + len(data.validation) == 1000
    assert len(data.validation) >= 50
    assert not set(training.scenes) & set(data.validation.scenes)


def test_a_run_that_misses_a_milestone_starts_anew(tmp_path, files, plain_run):
    def run(name, *milestones):
        settings = dataclasses.replace(SHORT, milestones=milestones, max_restarts=2)
        return train(tmp_path / name, SMALL, settings, files)

    plain, first = run_folder.read_checkpoint(plain_run)
    met, missed = run("met", "5:0"), run("missed", "5:0", "7:1")
    assert (plain.restarts, met.restarts, missed.restarts, missed.step) == (0, 0, 2, plain.step)
    assert missed.position.offset == plain.position.offset + 2 * 7 * SHORT.batch_size
    assert final_state(tmp_path / "met") == final_state(plain_run)
    anew = run_folder.read_checkpoint(tmp_path / "missed")[1]
    assert anew["iterations"] == plain.step
    assert np.abs(anew["weights"] - first["weights"]).max() > 0.5
    with pytest.raises(InputError, match="STEP:ACCURACY"):
        run("faulty", "7")


@pytest.mark.parametrize("best", [0, 1, 2])
def test_the_start_that_got_furthest_is_the_one_to_go_on_from(plain_run, best):
    settings = dataclasses.replace(SHORT, milestones=("20:0.9",), max_restarts=2)
    (progress, state), stored = run_folder.read_checkpoint(plain_run), {}
    for start in range(3):
        restarts = Restarts(settings, ModelSpec.read(plain_run).build, stored)
        stalled = dataclasses.replace(progress, restarts=start), state | {"iterations": start}
        after, arrays = restarts.another_start(stalled, 0.5 if start == best else 0.1)
        stored = restarts.arrays()
    assert (after.step, arrays["iterations"], restarts.has_another_start(after)) == (
        20,
        best,
        False,
    )


def test_a_run_that_uses_up_its_restarts_goes_on_from_its_best_start(tmp_path, files, monkeypatch):
    """It is stopped after each restart too, so that start must be in the checkpoint."""
    settings = dataclasses.replace(SHORT, milestones=("7:0.9",), max_restarts=2)
    best, given_up, resumed_from = 1, [], []
    another_start = Restarts.another_start

    def rank_the_starts(restarts, stalled, _):
        given_up.append(stalled[1]["weights"])
        signal.raise_signal(signal.SIGINT)
        return another_start(restarts, stalled, 0.5 if stalled[0].restarts == best else 0.1)

    monkeypatch.setattr(Restarts, "another_start", rank_the_starts)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path, SMALL, settings, files)
        progress, arrays = run_folder.read_checkpoint(tmp_path)
        resumed_from.append((progress.step, arrays["weights"]))
    assert [step for step, _ in resumed_from] == [0, 0, 7]
    np.testing.assert_array_equal(resumed_from[-1][1], given_up[best])
    progress = train(tmp_path, SMALL, settings, files)
    assert (progress.step, progress.restarts) == (SHORT.steps, 2)


def test_the_prior_waits_for_its_accuracy_but_not_for_ever(tmp_path, files):
    def run(accuracy):
        settings = dataclasses.replace(SETTLING, prior_from=0.4, prior_accuracy=accuracy)
        progress = train(tmp_path / str(accuracy), SMALL, settings, files)
        iterations = run_folder.read_checkpoint(tmp_path / str(accuracy))[1]["iterations"]
        return progress.step, progress.extra_steps, iterations

    assert (run(0), run(1)) == ((20, 0, 20), (20, 12, 32))


@pytest.mark.parametrize(("scores", "extra_steps"), [([1, 2, 3, 3], 5), ([1, 2, 3, 4, 5, 2], 15)])
def test_the_decay_waits_while_validation_still_rises(
    tmp_path, files, monkeypatch, scores, extra_steps
):
    tenths = iter([*scores, 1])
    monkeypatch.setattr(Replicas, "score", lambda *_: (next(tenths) / 10, 1.0))
    settings = dataclasses.replace(SHORT, decay_fraction=0.25, least_gain=0.05)
    progress = train(tmp_path, SMALL, settings, files)
    assert (progress.step, progress.extra_steps, list(tenths)) == (20, extra_steps, [])


def test_a_model_gains_a_split_prior_whose_joining_words_reach_the_hard_loss(
    tmp_path, files, monkeypatch
):
    seen, gradients = [], KernelBackend.gradients

    def record(backend, batch, answers, regularizers, seed, first_row):
        seen.append(regularizers.modifiers)
        return gradients(backend, batch, answers, regularizers, seed, first_row)

    monkeypatch.setattr(KernelBackend, "gradients", record)
    monkeypatch.setattr(split_prior, "JOINING", 1.0)  # Any word below the median.
    config = dataclasses.replace(SMALL, has_split_prior=False)
    train(tmp_path, config, dataclasses.replace(SETTLING, keep_best_from=1), files)
    assert not any(seen[:10]) and all(seen[10:])
    assert np.ptp(glt_tf.load(tmp_path).model.split_prior.bias.numpy()) > 0


def test_a_word_that_often_ends_a_sentence_never_joins_the_next(tmp_path, files, monkeypatch):
    seen, gradients = set(), KernelBackend.gradients

    def record(backend, batch, answers, regularizers, seed, first_row):
        seen.update(regularizers.modifiers)
        return gradients(backend, batch, answers, regularizers, seed, first_row)

    monkeypatch.setattr(KernelBackend, "gradients", record)
    monkeypatch.setattr(split_prior, "JOINING", 100.0)  # Every word is below the bar.
    train(tmp_path, SMALL, SETTLING, files)
    words = ModelSpec.read(tmp_path).vocabulary.words
    joining = {words[token] for token in seen}
    assert {"red", "large"} <= joining and not joining & {"thing", "objects", "cube"}


@pytest.mark.parametrize(("anchor", "other_row"), [("right", 0), ("left", 1)])
def test_visual_is_narrowed_until_the_first_part_is_due_to_end(
    tmp_path, files, monkeypatch, anchor, other_row
):
    sees_other, save = {}, Trainer._save

    def record(trainer, progress):
        sides = trainer._model.visual.sides.numpy()
        assert sides[1 - other_row].all()
        sees_other[progress.step + progress.extra_steps] = sides[other_row].any()
        save(trainer, progress)
        if len(sees_other) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Trainer, "_save", record)
    config = dataclasses.replace(SMALL, visual_anchor=anchor)
    settings = dataclasses.replace(
        SETTLING, narrow_visual=True, prior_from=0.4, prior_accuracy=1, keep_best_from=1
    )
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, config, settings, files)
    assert train(tmp_path, config, settings, files).extra_steps
    narrowed = [step for step, sees in sees_other.items() if not sees]
    assert narrowed == [step for step in sees_other if 0 < step <= 8] != []
    assert glt_tf.load(tmp_path).model.visual.sides.numpy().all()


def test_a_trained_model_is_not_narrowed_even_on_resuming(tmp_path, files, monkeypatch, plain_run):
    def interrupt(*_):
        raise KeyboardInterrupt

    settings = dataclasses.replace(
        SHORT, init_from=str(plain_run), narrow_visual=True, prior_from=1
    )
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "_validate", interrupt)
        train(tmp_path / "second", SMALL, settings, files)
    train(tmp_path / "second", SMALL, settings, files)
    assert glt_tf.load(tmp_path / "second").model.visual.sides.numpy().all()


def test_a_box_scale_is_refused_for_scene_graphs_and_taken_up_when_adapting(
    tmp_path, files, data_dir
):
    scaled = dataclasses.replace(SMALL, position_size=6, box_scale=4.0)
    with pytest.raises(InputError, match="needs region features"):
        train(tmp_path / "run", scaled, SHORT, files)
    features = write_features(tmp_path / "features.h5", [4] * 100, size=5)
    data = DataSettings(str(data_dir), features=str(features), validation_size=50)
    adapting = dataclasses.replace(SHORT, init_from="clevr", adapt_steps=10)
    train(tmp_path / "run", GLTConfig(position_size=6, box_scale=4.0), adapting, data)
    assert glt_tf.load(tmp_path / "run").model.config.box_scale == 4


def test_adapting_to_other_objects_trains_their_embedding_first(tmp_path, data_dir):
    features = write_features(tmp_path / "features.h5", [4] * 100, size=5)
    data = DataSettings(str(data_dir), features=str(features), validation_size=50)
    before = glt_tf.load().model

    def changed(adapt_steps):
        settings = dataclasses.replace(
            SHORT, init_from="clevr", adapt_steps=adapt_steps, keep_best_from=1
        )
        train(tmp_path / str(adapt_steps), GLTConfig(position_size=2), settings, data)
        after = glt_tf.load(tmp_path / str(adapt_steps)).model
        assert after.object_size == 11 and np.any(after.object_encoder.embedding.kernel)
        pairs = zip(before.weights, after.weights, strict=True)
        return sum(a.shape != b.shape or not np.allclose(a, b, atol=1e-5) for a, b in pairs)

    assert changed(SHORT.steps) == 2 and changed(10) > 20
    with pytest.raises(InputError, match="objects have 11 numbers"):
        changed(0)

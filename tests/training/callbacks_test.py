import csv
import dataclasses

import keras
import numpy as np
import pytest
from keras import callbacks

import glt_tf
from glt_tf.training import metrics, run_folder
from tests.support import SMALL
from tests.training.runs import SETTLING, SHORT, final_state


def test_ordinary_callbacks_follow_a_run_and_leave_it_as_it_is(tmp_path, files, plain_run):
    events, history = [], callbacks.History()
    given = [
        callbacks.LambdaCallback(
            on_train_begin=lambda _: events.append("begin"),
            on_epoch_begin=lambda epoch, _: events.append(f"epoch {epoch}"),
            on_train_batch_end=lambda batch, logs: events.append(batch),
            on_train_end=lambda _: events.append("end"),
        ),
        history,
        callbacks.CSVLogger(tmp_path / "log.csv"),
        callbacks.TensorBoard(tmp_path / "board"),
        callbacks.ModelCheckpoint(tmp_path / "best.keras", "val_accuracy", save_best_only=True),
    ]
    progress = glt_tf.train_model(tmp_path / "run", SMALL, SHORT, files, callbacks=given)
    assert final_state(tmp_path / "run") == final_state(plain_run)
    assert events == ["begin", *(x for n in range(4) for x in (f"epoch {n}", *range(5))), "end"]
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert [(int(x["epoch"]), float(x["step"])) for x in rows] == [
        (0, 5),
        (1, 10),
        (2, 15),
        (3, 20),
    ]
    assert [float(row["loss"]) for row in rows] == history.history["loss"]
    assert max(history.history["val_accuracy"]) == progress.best_accuracy

    batch, answers = glt_tf.load_data(files).validation.batch(slice(None))
    score = metrics.score(keras.models.load_model(tmp_path / "best.keras")(batch).numpy(), answers)
    best_epoch = np.argmax(history.history["val_accuracy"])
    assert score.loss == pytest.approx(history.history["val_loss"][best_epoch], rel=1e-4)


def test_a_run_stopped_early_while_settling_resumes_and_ends_as_an_unbroken_one(tmp_path, files):
    settings = dataclasses.replace(
        SETTLING, prior_from=0.25, earlier_splits=0.1, dropout=0.1, fade_fraction=0.2
    )
    stop = callbacks.EarlyStopping("val_accuracy", min_delta=1, patience=2)
    stopped = glt_tf.train_model(tmp_path / "broken", SMALL, settings, files, callbacks=[stop])
    assert stopped.step == run_folder.read_checkpoint(tmp_path / "broken")[0].step == 15
    history = callbacks.History()
    glt_tf.train_model(tmp_path / "broken", SMALL, settings, files, callbacks=[history])
    glt_tf.train_model(tmp_path / "whole", SMALL, settings, files)
    assert history.epoch == [3]
    assert final_state(tmp_path / "broken") == final_state(tmp_path / "whole")


def test_a_run_stopped_before_any_validation_leaves_a_model(tmp_path, files):
    class StopAtOnce(callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            self.model.stop_training = True

    progress = glt_tf.train_model(tmp_path, SMALL, SHORT, files, callbacks=[StopAtOnce()])
    assert final_state(tmp_path)[0].best_step == progress.step == 1


@pytest.mark.parametrize("callback", [callbacks.ReduceLROnPlateau(), print])
def test_a_callback_that_cannot_work_is_refused(tmp_path, files, callback):
    with pytest.raises(glt_tf.InputError, match=r"is for fit|is no keras"):
        glt_tf.train_model(tmp_path / "run", SMALL, SHORT, files, callbacks=[callback])
    assert not (tmp_path / "run").exists()

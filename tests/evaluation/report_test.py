import csv
import json
import shutil
import statistics
from pathlib import Path

from PIL import Image

from glt_tf.evaluation import runs


def test_seeds_share_a_row_and_the_curves_are_drawn(command, tmp_path):
    command("generate", task="arithmetic", output_dir=tmp_path, count=60, numbers="3,4,12")
    flags = {"task": "arithmetic", "hidden_size": 20, "validation_size": 50, "validate_every": 2}
    scores = []
    for name, more in {
        "=glt_seed0": {"seed": 0},
        "=glt_seed1": {"seed": 1},
        "other": {"architecture": "transformer", "transformer_layers": 1},
    }.items():
        folder = tmp_path / "runs" / name
        assert command("train", model_dir=folder, max_examples=512, **flags, **more).status == 0
        questions, report = tmp_path / "arithmetic_easy_test.txt", folder / "lengths.json"
        command("evaluate", model=folder, questions=questions, report=report)
        scores.append(100 * json.loads(report.read_text())["accuracy"])

    result = command("report", runs=tmp_path / "runs", output_dir=tmp_path / "out")
    mean, spread = statistics.fmean(scores[:2]), statistics.stdev(scores[:2])
    rows = result.out.splitlines()[2:4]
    assert rows[0].startswith("| =glt | 2 | 512 |") and rows[0].endswith(
        f"{mean:.1f} ± {spread:.1f} |"
    )
    assert rows[1].startswith("| other | 1 |")
    with (tmp_path / "out" / "results.csv").open() as file:
        assert ["'=glt", "lengths", "2", f"{mean:.4f}", f"{spread:.4f}"] in list(csv.reader(file))
    for name in ("learning_curves.png", "accuracy_by_length.png"):
        assert Image.open(tmp_path / "out" / name).width > 500
    (run,) = runs.gather([tmp_path / "runs" / "other"])["other"]
    assert list(run.validation_curve()) == [256, 512]


def test_a_run_from_before_a_setting_shares_a_row_with_one_that_has_its_default(tmp_path):
    source = Path(__file__).parents[1] / "compatibility" / "format_1"
    shutil.copytree(source, tmp_path / "old")
    settings = shutil.copytree(source, tmp_path / "new") / "settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"head": "glt", "seed": 9}))
    assert [len(seeds) for seeds in runs.gather([tmp_path]).values()] == [2]

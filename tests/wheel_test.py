import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import CHECKOUT, SCENES


@pytest.mark.slow
def test_the_wheel_is_complete_and_works_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in ("glt_tf", "object_detection", "serving", "configs"):
        shutil.copytree(
            CHECKOUT / name, source / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    wanted = {str(p.relative_to(source)) for p in source.rglob("*") if p.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert wanted <= {name.replace("glt_tf/configs/", "configs/") for name in wheel.namelist()}
        wheel.extractall(site)
    assert "glt = glt_tf.commands.main:main" in next(site.glob("*/entry_points.txt")).read_text()

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        result = subprocess.run([sys.executable, *arguments], **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert run("-c", "import glt_tf; print(glt_tf.__file__)").startswith(str(site))
    run("-m", "glt_tf.train", "--flagfile=configs/quickstart.flags", "--max_examples=256")
    ask = [
        "-m",
        "glt_tf.ask",
        f"--scenes={SCENES}",
        "--image_index=0",
        "--question=How many cubes?",
    ]
    assert "Answer: 2" in run(*ask)
    assert "Answer: " in run(*ask, "--model=runs/quickstart")

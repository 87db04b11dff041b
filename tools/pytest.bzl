"""Runs a pytest file. The native py_test would download rules_cc."""

_SCRIPT = """#!/usr/bin/env bash
# pyproject.toml links back to the checkout, whose .venv is used if it is there.
python="$(dirname "$(readlink -f pyproject.toml)")/.venv/bin/python"
[ -x "$python" ] || python=python3
export NUMBA_CACHE_DIR="$TEST_TMPDIR/numba" HYPOTHESIS_STORAGE_DIRECTORY="$TEST_TMPDIR/hypothesis"
exec "$python" -m pytest -p no:cacheprovider --junitxml="$XML_OUTPUT_FILE" {} "$@"
"""

def _pytest_test(ctx):
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(script, _SCRIPT.format(ctx.file.src.short_path), is_executable = True)
    runfiles = ctx.runfiles(files = [ctx.file.src] + ctx.files.data)
    return [DefaultInfo(executable = script, runfiles = runfiles)]

pytest_test = rule(
    implementation = _pytest_test,
    test = True,
    attrs = {
        "src": attr.label(allow_single_file = [".py"], mandatory = True),
        "data": attr.label_list(allow_files = True),
    },
)

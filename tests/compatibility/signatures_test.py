"""A new export serves the requests that were written for an earlier release's."""

import pytest

from tests.compatibility import signatures
from tests.compatibility.releases import releases_with

STORED = [
    pytest.param(model, lines, id=f"{release.name}-{model}")
    for release in releases_with("signatures.txt")
    for model, lines in signatures.read(release / "signatures.txt").items()
    if (release.name, model) != ("release_0_1_ea9b7ae", "any_scene")  # See the changelog.
]


@pytest.mark.parametrize(("model", "lines"), STORED)
def test_an_export_takes_the_same_inputs_and_gives_every_output(model, lines, export_of):
    tensors = signatures.served_tensors(export_of(model) / "1")
    for line in lines:
        key, verb, *old = line.split()
        new = tensors[f"{key} {verb}"]
        assert old == new if verb == "takes" else set(old) <= set(new), line

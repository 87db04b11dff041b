"""Reads --flagfile as absl does, but also the bundled files, and in any text encoding."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from glt_tf.core.errors import InputError
from glt_tf.core.reading import MEGABYTE, open_text

_PACKAGE = Path(__file__).parent.parent
# An installed package holds the flag files; a checkout has them beside it.
_CONFIG_FOLDERS = (_PACKAGE / "configs", _PACKAGE.parent / "configs")


class Bundled(str):
    """An argument from one of the package's own flag files, which the user did not write."""


def expand_flag_files(arguments: Sequence[str], inside: tuple[Path, ...] = ()) -> Iterator[str]:
    remaining = iter(arguments)
    for argument in remaining:
        name, equals, value = argument.partition("=")
        if name not in ("--flagfile", "-flagfile"):
            yield argument
            continue
        path = _find_flag_file(Path(value if equals else next(remaining, "")).expanduser())
        if path.resolve() in inside:
            raise InputError(f"{path}: the flag file includes itself")
        lines = _lines(path)
        for number, line in enumerate(lines, 1):
            if line and not line.startswith(("-", "#", "//")):
                raise InputError(f"{path}, line {number}: neither a --flag nor a comment")
        # A copy counts as bundled, but for the lines that have been changed.
        original = _bundled_file(path.name)
        bundled = _lines(original) if original else []
        listed = [Bundled(x) if x in bundled else x for x in lines if x.startswith("-")]
        yield from expand_flag_files(listed, (*inside, path.resolve()))


def _find_flag_file(path: Path) -> Path:
    """`configs/NAME.flags` means the bundled file wherever no such file exists."""
    if not path.exists() and path.parent == Path("configs"):
        return _bundled_file(path.name) or path
    return path


def _bundled_file(name: str) -> Path | None:
    return next((folder / name for folder in _CONFIG_FOLDERS if (folder / name).is_file()), None)


def _lines(path: Path) -> list[str]:
    with open_text(path, limit=MEGABYTE) as text:
        return [line.strip() for line in text]

"""Reads --flagfile as absl does, but also the bundled files, and in any text encoding."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from glt_tf.core.errors import InputError
from glt_tf.core.reading import MEGABYTE, open_text

_PACKAGE = Path(__file__).parent.parent
# An installed package holds the flag files; a checkout has them beside it.
_CONFIG_FOLDERS = (_PACKAGE / "configs", _PACKAGE.parent / "configs")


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
        with open_text(path, limit=MEGABYTE) as text:
            lines = [line.strip() for line in text]
        for number, line in enumerate(lines, 1):
            if line and not line.startswith(("-", "#", "//")):
                raise InputError(f"{path}, line {number}: neither a --flag nor a comment")
        listed = [line for line in lines if line.startswith("-")]
        yield from expand_flag_files(listed, (*inside, path.resolve()))


def _find_flag_file(path: Path) -> Path:
    """`configs/NAME.flags` means the bundled file wherever no such file exists."""
    if not path.exists() and path.parent == Path("configs"):
        return next((f / path.name for f in _CONFIG_FOLDERS if (f / path.name).is_file()), path)
    return path

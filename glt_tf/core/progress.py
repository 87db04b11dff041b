"""Reports on the way through a question file: bad rows, doubts, corrections and unknown words."""

import collections
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError

Row = TypeVar("Row", bound=tuple[Any, ...])  # from a `Question` to its `Answer`

_MAX_WARNINGS, _MAX_DOUBTS, _MAX_PLACES = 20, 5, 1000
_log = logging.getLogger("glt_tf")


def with_progress(rows: Iterable[Row], may_all_fail: bool = False) -> Iterator[Row]:
    """Passes answered rows through, and reports the bad ones and any unknown words."""
    import tqdm

    errors: list[str] = []
    declined: list[str] = []  # their places
    failed = answered = warned = doubted = 0
    doubts = collections.Counter[str]()
    unknown: dict[str, None] = {}
    corrections: dict[str, str] = {}
    for row in tqdm.tqdm(rows, unit=" questions", delay=2, leave=False, disable=None):
        answer: Answer = row[-1]
        failed += answer.error is not None
        answered += answer.error is None
        if answer.error and len(errors) < _MAX_WARNINGS:
            errors.append(answer.error)
        # If no row works, one error says it all.
        while (answered or may_all_fail) and warned < len(errors):
            _log.warning("%s", errors[warned])
            warned += 1
        unknown.update(dict.fromkeys(answer.left_out))
        doubts.update(filter(None, (answer.declined, *answer.warnings)))
        doubted += bool(answer.declined or answer.warnings)
        if answer.declined:
            declined.append(row[0].place)
        corrections.update(answer.corrections)
        yield row
    if not (answered or may_all_fail):
        cause = errors[0] if errors else "there are no questions"
        raise InputError(f"{cause}; no question could be answered")
    if failed:
        _log.warning("%d of %d questions could not be answered", failed, failed + answered)
    if declined:
        _log.warning("%d of %d were declined: %s", len(declined), answered, _listed(declined))
    if doubted:
        _log.warning(
            "%d of %d answers are in doubt, most often for these reasons:", doubted, answered
        )
    for doubt, count in doubts.most_common(_MAX_DOUBTS):
        _log.warning("  %d: %s", count, doubt)
    _warn_of_words(list(unknown), corrections.items())


def _listed(places: Sequence[str]) -> str:
    """As in "q.jsonl, lines 2, 3"."""
    numbers = collections.defaultdict(list)
    for place in places[:_MAX_PLACES]:
        start, _, number = place.rpartition(" ")
        numbers[start].append(number)
    groups = [f"{x}{'s' if len(own) > 1 else ''} {', '.join(own)}" for x, own in numbers.items()]
    if len(places) > _MAX_PLACES:
        groups.append("and more, each of which a .jsonl or .csv output marks")
    return "; ".join(groups)


def warn_of(answer: Answer) -> None:
    _warn_of_words(answer.left_out, answer.corrections)
    for warning in answer.warnings:
        _log.warning("%s", warning)


def _warn_of_words(unknown: Sequence[str], corrections: Iterable[tuple[str, str]]) -> None:
    read = [f"{typed} as {meant}" for typed, meant in corrections]
    for what, listed in (("read", read), ("left out unknown words:", unknown)):
        shown, more = ", ".join(listed[:_MAX_WARNINGS]), len(listed) - _MAX_WARNINGS
        if listed:
            _log.warning("%s %s%s", what, shown, f" and {more} more" if more > 0 else "")

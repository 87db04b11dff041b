"""A scene's objects as an HTML table, with a row for each."""

import collections
from collections.abc import Mapping

from glt_tf.explain.svg import text

_COMMON = 0.1  # of the objects have a key that gets a column. Rarer keys share the last.


def object_table(facts: Mapping[int, Mapping[str, str]]) -> str:
    """`facts` are each object's keys with their values. The page fills in how well each fits."""
    counts = collections.Counter(key for own in facts.values() for key in own)
    keys = dict.fromkeys(key for key, count in counts.items() if count >= _COMMON * len(facts))
    has_others = len(keys) < len(counts)
    rows = []
    for index, own in facts.items():
        cells = [own.get(key, "") for key in keys]
        if has_others:
            cells.append("; ".join(f"{key}: {x}" for key, x in own.items() if key not in keys))
        rows.append(
            f'<tr data-object="{index}"><th>{index}</th><td class="fit"></td>'
            f"{''.join(f'<td>{text(cell)}</td>' for cell in cells)}</tr>"
        )
    header = ["#", "fits", *keys, *(["other"] if has_others else [])]
    return (
        '<div class="objects"><div class="rows" tabindex="0" role="group" aria-label="The objects">'
        f"<table><thead><tr>{''.join(f'<th>{text(key)}</th>' for key in header)}</tr></thead>"
        f"<tbody>{''.join(rows)}</tbody></table></div>"
        '<label><input type="checkbox"> Only the <span></span> that the phrase means</label></div>'
    )

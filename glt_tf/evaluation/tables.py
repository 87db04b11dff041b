"""The results table: a row for each experiment, with the mean and standard deviation over seeds."""

import re
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path

from glt_tf.core.files import atomic_text, write_text
from glt_tf.data.formats.delimited import format_row
from glt_tf.evaluation.runs import Run

Groups = Mapping[str, Sequence[Run]]


def as_markdown(groups: Groups) -> str:
    """Accuracies are in percent. A figure from fewer runs than its row has says how many."""
    columns = _columns(groups)
    lines = [["Experiment", "Runs", "Examples", *columns], ["---"] * (3 + len(columns))]
    for name, runs in groups.items():
        cells = [_cell(_values(runs, column), len(runs)) for column in columns]
        lines.append([name, str(len(runs)), f"{runs[0].examples:,}", *cells])
    escaped = ([re.sub(r"([|<\\\[*`])", r"\\\1", cell) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in escaped)


def write(groups: Groups, folder: Path) -> list[Path]:
    """The table as Markdown, and as CSV with a line for each figure."""
    markdown, table = folder / "results.md", folder / "results.csv"
    write_text(markdown, as_markdown(groups) + "\n")
    with atomic_text(table, newline="\r\n") as file:
        print("experiment,measure,runs,mean,standard_deviation", file=file)
        for name, runs in groups.items():
            for column in _columns(groups):
                if values := _values(runs, column):
                    spread = f"{statistics.stdev(values):.4f}" if len(values) > 1 else ""
                    mean = f"{statistics.fmean(values):.4f}"
                    print(format_row([name, column, len(values), mean, spread]), file=file)
    return [markdown, table]


def _figures(run: Run) -> dict[str, float]:
    own = {"Minutes": run.progress.seconds / 60, "Validation": 100 * run.progress.best_accuracy}
    return own | {name: 100 * report["accuracy"] for name, report in run.reports.items()}


def _columns(groups: Groups) -> list[str]:
    return list({name: None for runs in groups.values() for run in runs for name in _figures(run)})


def _values(runs: Sequence[Run], column: str) -> list[float]:
    return [figures[column] for figures in map(_figures, runs) if column in figures]


def _cell(values: Sequence[float], runs: int) -> str:
    if not values:
        return ""
    spread = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
    fewer = f" ({len(values)})" if len(values) < runs else ""
    return f"{statistics.fmean(values):.1f}{spread}{fewer}"

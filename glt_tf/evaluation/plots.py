"""Plots of several experiments: each one's mean, in a band from its worst seed to its best."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from glt_tf.core.files import atomic_path
from glt_tf.evaluation.runs import Run
from glt_tf.evaluation.tables import Groups

Curves = Mapping[str, Sequence[Mapping[int, float]]]  # for each experiment, one for each run


def write(groups: Groups, folder: Path) -> list[Path]:
    """Learning curves, and accuracy by length if any run was scored on arithmetic."""
    plots = {
        "learning_curves.png": (Run.validation_curve, "Training examples", "Validation accuracy"),
        "accuracy_by_length.png": (_by_length, "Numbers in the expression", "Accuracy"),
    }
    written = []
    for name, (read, *labels) in plots.items():
        curves = {title: list(filter(None, map(read, runs))) for title, runs in groups.items()}
        if any(curves.values()):
            with atomic_path(folder / name) as partial:
                _figure(curves, *labels).savefig(partial, dpi=110)
            written.append(folder / name)
    return written


def _by_length(run: Run) -> dict[int, float]:
    """From the report with the most lengths."""
    curves = [
        {
            int(name.split()[0]): group["accuracy"]
            for name, group in report["by_group"].items()
            if name.endswith(" numbers")
        }
        for report in run.reports.values()
    ]
    return max(curves, key=len, default={})


def _figure(curves: Curves, across: str, up: str) -> Figure:
    figure = Figure((8, 4), layout="constrained")
    axes = figure.subplots()
    lines, titles = list[Line2D](), []
    for title, runs in curves.items():
        if places := sorted(set().union(*runs)):
            values = np.array([[run.get(place, np.nan) for place in places] for run in runs])
            style = ("-", "--", ":")[len(lines) // 10 % 3]
            lines += axes.plot(places, np.nanmean(values, 0), style, marker=".")
            band = np.nanmin(values, 0), np.nanmax(values, 0)
            axes.fill_between(places, *band, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
            titles.append(title.replace("$", r"\$"))
    axes.set(xlabel=across, ylabel=up, ylim=(0, 1.02))
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.grid(alpha=0.3)
    figure.legend(lines, titles, loc="outside right upper", frameon=False, fontsize="small")
    return figure

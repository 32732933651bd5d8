"""Learning curves: a panel for each column of some trainings' histories."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from twa.paper.report.measurements import Measurements
from twa.system.history import TERM, read_curves

_TITLES = {
    "loss": "Training loss",
    "validation_loss": "Validation loss",
    "validation_accuracy": "Validation accuracy (%)",
    "validation_rmse": "Validation RMSE",
    "lr": "Learning rate",
}
_PANELS_ACROSS = 3
_DASHES = ("-", "--", ":", "-.")
_COLOURS = 8


def points(measurements: Measurements) -> pd.DataFrame:
    return read_points(measurements.files)


def read_points(histories: Sequence[Path]) -> pd.DataFrame:
    """The histories as one long table. A method is named by the distinct part of its path."""
    methods = [history.resolve().parents[1] for history in histories]
    shared = os.path.commonpath([method.parent for method in methods]) if methods else ""
    rows = [
        (method.relative_to(shared).as_posix(), history.resolve().parent.name, column, step, value)
        for method, history in zip(methods, histories, strict=True)
        for column, curve in read_curves(history).items()
        for step, value in curve.items()
    ]
    return pd.DataFrame(rows, columns=["method", "seed", "column", "step", "value"])


def draw(figure: Figure, points: pd.DataFrame, measurements: Measurements | None = None) -> None:
    columns = list(points["column"].unique())
    titles = {column: title for column, title in _TITLES.items() if column in columns}
    titles |= {
        name: f"Term: {name.removeprefix(TERM)}" for name in columns if name.startswith(TERM)
    }
    styles: dict[str, dict[str, Any]] = {
        method: {"color": f"C{k % _COLOURS}", "linestyle": _DASHES[k // _COLOURS % len(_DASHES)]}
        for k, method in enumerate(points["method"].unique())
    }
    rows = math.ceil(len(titles) / _PANELS_ACROSS)
    legend_rows = math.ceil(len(styles) / _PANELS_ACROSS)
    figure.set_size_inches(8, 2.1 * rows + 0.2 * legend_rows)
    for position, (column, title) in enumerate(titles.items(), 1):
        axes = figure.add_subplot(rows, _PANELS_ACROSS, position)
        axes.set_title(title)
        axes.set_xlabel("Step")
        _panel(axes, points[points["column"] == column], styles)
    handles = [Line2D([], [], label=method, **style) for method, style in styles.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=_PANELS_ACROSS)


def _panel(axes: Axes, points: pd.DataFrame, styles: dict[str, dict[str, Any]]) -> None:
    """Draw a line for each method and seed, with a dot at its latest step."""
    for (method, _), line in points.groupby(["method", "seed"], sort=False):
        style = styles[str(method)]
        axes.plot(line["step"], line["value"], linewidth=0.9, marker="o", markevery=[-1], **style)
    values = points["value"]
    if 0 < 30 * values.min() < values.max() and "accuracy" not in points["column"].iloc[0]:
        axes.set_yscale("log")

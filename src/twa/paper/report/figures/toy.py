"""One run of the toy: each time's points, with the boundaries of TWA and the stationary mean."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from twa.paper.report.figures._toy import notes as notes
from twa.paper.report.figures._toy import toy_runs
from twa.paper.report.measurements import Measurements
from twa.paper.report.style import TEXT_WIDTH, line_style, shade_future

_PANELS_IN_A_ROW = 6
_CLASSES: dict[str, dict[str, Any]] = {
    "Positive": {"color": "C0", "linewidths": 0, "s": 5},
    "Negative": {"facecolor": "none", "edgecolor": "0.35", "linewidths": 0.4, "s": 4},
}
_MODELS = {"Stationary": ("erm/uniform", (0, (3, 1))), "TWA": ("erm/twa", "-")}


def points(measurements: Measurements) -> pd.DataFrame:
    """The samples, and each model's weight vector and accuracy."""
    rows: list[list[Any]] = []
    if runs := toy_runs(measurements):
        run = runs[0]
        simplest = min(run["experiments"], key=lambda experiment: experiment["degree"])
        for time, (x, y) in enumerate(zip(run["x"], run["y"], strict=True)):
            when = [time, time >= run["settings"]["data"]["past"]]
            for point, label in zip(x, y, strict=True):
                rows.append(["Positive" if label > 0 else "Negative", *when, *point, None])
            for name, model in ("Stationary", run["stationary"]), ("TWA", simplest):
                rows.append([name, *when, *model["weights"][time], model["accuracies"][time]])
    return pd.DataFrame(rows, columns=["series", "time", "target", "x1", "x2", "accuracy"])


def draw(figure: Figure, points: pd.DataFrame, measurements: Measurements) -> None:
    times = points.groupby("time")
    rows = math.ceil(len(times) / _PANELS_IN_A_ROW)
    figure.set_size_inches(TEXT_WIDTH, 0.25 + 1.17 * rows)
    limit = 1.04 * points[["x1", "x2"]].abs().to_numpy().max()
    for index, (time, at_time) in enumerate(times):
        axes = figure.add_subplot(rows, _PANELS_IN_A_ROW, index + 1)
        for name, style in _CLASSES.items():
            samples = at_time[at_time.series == name]
            axes.scatter(samples.x1, samples.x2, label=name, **style)
        for side, (name, (method, dashes)) in enumerate(_MODELS.items()):
            model, colour = at_time[at_time.series == name].iloc[0], line_style(method, 0)["color"]
            _boundary(
                axes, math.atan2(model.x2, model.x1), limit, colour, label=name, linestyle=dashes
            )
            anchor: dict[str, Any] = {
                "ha": "right" if side else "left",
                "va": "top",
                "transform": axes.transAxes,
            }
            axes.text(side, -0.04, f"{model.accuracy:.0f}%", color=colour, size=7, **anchor)
        is_future = at_time.target.iloc[0]
        axes.set_title(f"t = {time}{', future' if is_future else ''}", size=7, pad=3)
        axes.set(xlim=(-limit, limit), ylim=(-limit, limit), xticks=[], yticks=[], aspect="equal")
        axes.spines[:].set(visible=True, color="0.7")
        if is_future:
            shade_future(axes)
    handles = figure.axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=4, markerscale=1.6)


def _boundary(axes: Axes, angle: float, limit: float, colour: str, **style: Any) -> None:
    """Draw a decision boundary through the origin, with ticks on its positive side."""
    normal = limit * np.array([math.cos(angle), math.sin(angle)])
    on_line = np.outer(np.linspace(-1.5, 1.5, 19), [-normal[1], normal[0]])
    axes.plot(*on_line[[0, -1]].T, color=colour, linewidth=0.9, **style)
    ticks = [(point, point + 0.09 * normal) for point in on_line]
    axes.add_collection(LineCollection(ticks, color=colour, linewidth=0.6))


def findings(points: pd.DataFrame, measurements: Measurements) -> list[str]:
    future = points[points.target].groupby("series").accuracy.mean()
    return [
        f"On the future, TWA's accuracy is {future['TWA']:.1f}% "
        f"and the stationary average's {future['Stationary']:.1f}%."
    ]

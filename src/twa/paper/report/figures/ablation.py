"""Target accuracy against one setting of a strategy.

Each group of the description is a line, which is horizontal if it does not vary the setting.
Options: `setting`, the strategy's key, and `label`, for the axis.
"""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from twa.paper.report.measurements import Measurements
from twa.paper.report.style import FALLBACK_COLOUR, HALF_WIDTH, error_band, line_style
from twa.scores.summaries import mean_and_std

_DASHES = ("--", "-.", ":")


def points(measurements: Measurements) -> pd.DataFrame:
    setting = measurements.spec.options["setting"]
    rows = []
    for cell in measurements.spec.cells:
        if seeds := measurements.metrics(cell):
            # Read from the result and not from the row's label, which could be wrong.
            value = _strategy_options(seeds[0]).get(setting)
            summary = *mean_and_std(measurements.accuracies(cell)), len(seeds)
            rows.append([cell.group, cell.method, value, *summary])
    columns = ["series", "method", setting, "mean", "std", "seeds"]
    return pd.DataFrame(rows, columns=columns).astype({setting: object, "std": float})


def _strategy_options(metrics: dict[str, Any]) -> dict[str, Any]:
    return dict(metrics["provenance"]["settings"]["strategy"]["options"])


def draw(figure: Figure, points: pd.DataFrame, measurements: Measurements) -> None:
    setting = measurements.spec.options["setting"]
    figure.set_size_inches(HALF_WIDTH, 2.2)
    axes = figure.subplots()
    colours: list[str] = []
    levels = 0
    for position, (label, line) in enumerate(points.groupby("series", sort=False)):
        style = line_style(line.method.iloc[0], position)
        colour = FALLBACK_COLOUR if style["color"] in colours else style["color"]
        colours.append(colour)
        if line[setting].notna().all():
            line = line.sort_values(setting)
            values = line[setting].astype(float)
            style["color"] = colour
            axes.plot(values, line["mean"], label=label, **style)
            error_band(axes, values, line["mean"], line["std"], colour)
        else:
            mean, std = line[["mean", "std"]].fillna(0).iloc[0]
            dashes = _DASHES[levels % len(_DASHES)]
            axes.axhline(mean, color=colour, linestyle=dashes, label=label)
            axes.axhspan(mean - std, mean + std, color=colour, alpha=0.12, linewidth=0)
            levels += 1
    axes.set(xlabel=measurements.spec.options["label"], ylabel="Target accuracy (%)")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    figure.legend(loc="outside upper center", ncols=3, columnspacing=1.0, handlelength=1.8)


def notes(points: pd.DataFrame, measurements: Measurements) -> list[str]:
    found = []
    for cell in measurements.spec.cells:
        if seeds := measurements.metrics(cell):
            steps = seeds[0]["provenance"]["stages"]["train"]["steps"]
            if (_strategy_options(seeds[0]).get("zone") or 0) > steps:
                found.append(f"Zones above {steps:,} steps all cover the whole training.")
    return list(dict.fromkeys(found))

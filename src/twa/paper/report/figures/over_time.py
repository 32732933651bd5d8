"""Each method's accuracy by domain, and how TWA's selector mixes its members over time."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from twa.paper.report.measurements import Measurements
from twa.paper.report.style import TEXT_WIDTH, line_style
from twa.scores.summaries import headline, mean_and_std

_COLUMNS = ["panel", "method", "series", "domain", "time", "target", "mean", "std", "seeds"]


def points(measurements: Measurements) -> pd.DataFrame:
    rows = []
    for cell in measurements.spec.cells:
        seeds = measurements.metrics(cell)
        if not seeds:
            continue
        for part in "sources", "domains":
            for index, domain in enumerate(seeds[0][part]):
                about_domain = [domain["name"], domain["time"], part == "domains"]
                accuracies = [metrics[part][index][headline(metrics)] for metrics in seeds]
                summary = [*mean_and_std(accuracies), len(seeds)]
                rows.append(["accuracy", cell.row, cell.row, *about_domain, *summary])
                # Seeds have different snapshots, so their coefficients cannot be averaged.
                if seeds[0]["provenance"]["settings"]["selector"]:
                    for member, value in zip(
                        seeds[0]["members"], domain["coefficients"], strict=True
                    ):
                        rows.append(
                            ["coefficients", cell.row, member, *about_domain, value, None, 1]
                        )
    return pd.DataFrame(rows, columns=_COLUMNS)


def draw(figure: Figure, points: pd.DataFrame, measurements: Measurements) -> None:
    selectors = points[points.panel == "coefficients"].groupby("method", sort=False)
    names = ["accuracy", *(str(name) for name, _ in selectors)]
    figure.set_size_inches(TEXT_WIDTH, 3.0)
    if len(names) == 1:
        axes = figure.subplot_mosaic([["accuracy"]])
    else:
        axes = figure.subplot_mosaic(
            [["accuracy", name] for name in names[1:]], width_ratios=[3, 2]
        )
    _accuracy(axes["accuracy"], points[points.panel == "accuracy"], measurements)
    for name, coefficients in selectors:
        _coefficients(axes[str(name)], coefficients)
    for name in names:
        _time_axis(axes[name], points, labelled=name in ("accuracy", names[-1]))


def _accuracy(axes: Axes, points: pd.DataFrame, measurements: Measurements) -> None:
    cells = [cell for cell in measurements.spec.cells if cell.results]
    gap = np.diff(np.unique(points.time)).min()
    for position, cell in enumerate(cells):
        line = points[points.method == cell.row]
        offset = 0.045 * gap * (position - (len(cells) - 1) / 2)  # Keeps the bars apart.
        spread = line["std"].astype(float).fillna(0)
        style = line_style(cell.method, position)
        axes.errorbar(
            line.time + offset, line["mean"], spread, elinewidth=0.6, label=cell.row, **style
        )
    score, unit = ("Accuracy", " (%)") if measurements.sign(cells[0]) > 0 else ("RMSE", "")
    axes.set(title=f"{score} by domain", ylabel=score + unit)
    axes.legend(loc="lower left", ncols=2, columnspacing=1.0)


def _coefficients(axes: Axes, points: pd.DataFrame) -> None:
    members = [coefficients for _, coefficients in points.groupby("series", sort=False)]
    colours = colormaps["cividis"](np.linspace(0.05, 0.95, len(members)))
    layers = [coefficients["mean"] for coefficients in members]
    axes.stackplot(members[0].time, *layers, colors=list(colours), edgecolor="white", linewidth=0.3)
    kind = points.series.iloc[0].partition("/")[0]
    axes.set(title=f"{points.method.iloc[0]}: {kind}, oldest darkest", ylabel="Coefficient")
    axes.set(ylim=(0, 1), yticks=[0, 0.5, 1])
    axes.margins(x=0)


def _time_axis(axes: Axes, points: pd.DataFrame, labelled: bool) -> None:
    domains = points.drop_duplicates("domain").sort_values("time")
    ticks = domains.iloc[:: -(-len(domains) // 6)]
    axes.set_xticks(ticks.time, ticks.domain)
    border = (domains.time[~domains.target].max() + domains.time[domains.target].min()) / 2
    axes.axvline(border, color="0.2", linewidth=0.7, linestyle=":")
    if labelled:
        axes.set_xlabel("Domain (future right of the dots)")

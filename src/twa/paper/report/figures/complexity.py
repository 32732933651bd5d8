"""The toy's gap between test and training loss against temporal complexity.

Option: `reported_r`, the published correlation.
"""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter

from twa.paper.report.figures._toy import notes as notes
from twa.paper.report.figures._toy import toy_runs
from twa.paper.report.measurements import Measurements
from twa.paper.report.style import HALF_WIDTH
from twa.system.style import MARKERS


def points(measurements: Measurements) -> pd.DataFrame:
    rows = [
        [run["seed"], each["degree"], each["complexity"], each["test_loss"] - each["train_loss"]]
        for run in toy_runs(measurements)
        for each in run["experiments"]
    ]
    return pd.DataFrame(rows, columns=["seed", "degree", "complexity", "gap"])


def draw(figure: Figure, points: pd.DataFrame, measurements: Measurements) -> None:
    figure.set_size_inches(HALF_WIDTH, 2.4)
    axes = figure.subplots()
    degrees = points.groupby("degree")
    colours = colormaps["viridis"](np.linspace(0, 0.85, len(degrees)))
    for index, (degree, same) in enumerate(degrees):
        style = {"color": colours[index], "marker": MARKERS[index % len(MARKERS)]}
        axes.plot(same.complexity, same.gap, linestyle="", label=str(degree), **style)
    if (r := _correlation(points)) is not None:
        ends = np.array([points.complexity.min(), points.complexity.max()])
        trend = np.polynomial.Polynomial.fit(points.complexity, points.gap, 1)
        axes.plot(ends, trend(ends), color="0.25", zorder=1)
        reported = measurements.spec.options["reported_r"]
        axes.set_title(Formatter.fix_minus(f"r = {r:.3f} (reported: {reported})"))
    axes.set(xlabel="Temporal complexity", ylabel="Test loss minus training loss")
    tight = {"handlelength": 1, "handletextpad": 0.3, "borderpad": 0, "borderaxespad": 0.3}
    axes.legend(
        title="Degree", title_fontsize=7, loc="center left", bbox_to_anchor=(1, 0.5), **tight
    )


def _correlation(points: pd.DataFrame) -> float | None:
    """Pearson's r, unless a coordinate is constant."""
    if min(points.complexity.nunique(), points.gap.nunique()) < 2:
        return None
    return points.complexity.corr(points.gap)


def findings(points: pd.DataFrame, measurements: Measurements) -> list[str]:
    if (r := _correlation(points)) is None:
        return []
    reported = measurements.spec.options["reported_r"]
    found = [
        f"Pearson's r is {r:.3f} over {len(points)} experiments; the paper reports {reported}."
    ]
    both = ["complexity", "gap"]
    within = _correlation(points[both] - points.groupby("seed")[both].transform("mean"))
    if within is not None and points.seed.nunique() > 1:
        found.append(f"Within seeds, with each seed's means subtracted, it is {within:.3f}.")
    return found

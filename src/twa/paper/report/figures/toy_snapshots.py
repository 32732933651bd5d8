"""One run of the toy: its snapshots as weight vectors, and their mean."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

from twa.paper.report.figures._toy import notes as notes
from twa.paper.report.figures._toy import toy_runs
from twa.paper.report.measurements import Measurements
from twa.paper.report.style import HALF_WIDTH, line_style


def points(measurements: Measurements) -> pd.DataFrame:
    runs = toy_runs(measurements)
    snapshots = runs[0]["snapshots"] if runs else []
    rows = [[number, *weights] for number, weights in enumerate(snapshots, 1)]
    return pd.DataFrame(rows, columns=["snapshot", "x1", "x2"])


def draw(figure: Figure, points: pd.DataFrame, measurements: Measurements) -> None:
    limit = toy_runs(measurements)[0]["settings"]["training"]["max_norm"]
    figure.set_size_inches(HALF_WIDTH, 2.4)
    axes = figure.subplots()
    axes.add_patch(Circle((0, 0), limit, fill=False, color="0.6", linewidth=0.6, linestyle=":"))
    vectors = points[["x1", "x2"]].to_numpy()
    for label, tips, colour in (
        ("Snapshots", vectors, "0.25"),
        ("Stationary average", [vectors.mean(axis=0)], line_style("erm/uniform", 0)["color"]),
    ):
        arrow = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0}
        for tip in tips:
            axes.annotate("", tuple(tip), (0, 0), arrowprops=arrow)
        axes.plot([], [], color=colour, label=label)
    edge = (-1.1 * limit, 1.1 * limit)
    axes.set(xlim=edge, ylim=edge, aspect="equal", xlabel="First weight", ylabel="Second weight")
    axes.grid(visible=False)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    figure.legend(loc="outside upper center", ncols=2)

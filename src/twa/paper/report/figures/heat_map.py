"""A heat map of each streamed cell's score, by last training period and test period."""

from statistics import fmean

import pandas as pd
from matplotlib.figure import Figure

from twa.paper.report.measurements import Measurements
from twa.paper.report.style import TEXT_WIDTH
from twa.scores.summaries import headline, of_domain, sign_of

_COLUMNS = ["method", "metric", "trained_until", "tested_on", "time", "target", "mean", "seeds"]


def points(measurements: Measurements) -> pd.DataFrame:
    rows = []
    for cell in measurements.spec.cells:
        for origin in range(cell.origins if cell.results else 0):
            seeds = measurements.metrics(cell)[origin :: cell.origins]
            metric, until = cell.metric or headline(seeds[0]), seeds[0]["sources"][-1]["name"]
            for part in "sources", "domains":
                for each in zip(*(metrics[part] for metrics in seeds), strict=True):
                    mean = fmean(of_domain(domain, metric) for domain in each)
                    about_periods = [until, each[0]["name"], each[0]["time"], part == "domains"]
                    rows.append(
                        [
                            f"{cell.row} {cell.column}".strip(),
                            metric,
                            *about_periods,
                            mean,
                            len(each),
                        ]
                    )
    return pd.DataFrame(rows, columns=_COLUMNS)


def draw(figure: Figure, points: pd.DataFrame, measurements: Measurements) -> None:
    methods, metric = points.groupby("method", sort=False), points.metric.iloc[0]
    figure.set_size_inches(TEXT_WIDTH, 2.6)
    panels = figure.subplots(1, len(methods), sharey=True, squeeze=False)[0]
    low, high = points["mean"].min(), points["mean"].max()
    for axes, (method, own) in zip(panels, methods, strict=True):
        tested = list(own.sort_values("time").tested_on.unique())
        grid = own.pivot(index="trained_until", columns="tested_on", values="mean")
        grid = grid.reindex(index=own.trained_until.unique(), columns=tested)
        colours = "cividis" if sign_of(metric) > 0 else "cividis_r"
        image = axes.imshow(grid, cmap=colours, vmin=low, vmax=high, aspect="auto")
        ends = [tested.index(name) + 0.5 for name in grid.index]
        rows = [row + side for row in range(len(ends)) for side in (-0.5, 0.5)]
        axes.plot([end for end in ends for _ in range(2)], rows, color="C3", linewidth=1.2)
        for names, set_ticks in (tested, axes.set_xticks), (list(grid.index), axes.set_yticks):
            ticks = range(0, len(names), 1 + len(names) // 8)
            set_ticks(ticks, [names[k] for k in ticks])
        axes.set(title=method, xlabel="Test period (future right of the line)")
        axes.grid(False)
    panels[0].set_ylabel("Last training period")
    figure.colorbar(image, ax=panels, label=metric.replace("_", " ").capitalize())

"""The change of held-out loss against the radius of a random step, in a panel for each domain.

Option: `reported_trials`, the published number of directions.
"""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from twa.paper.report.measurements import Measurements
from twa.paper.report.specs import CellSpec
from twa.paper.report.style import TEXT_WIDTH, error_band, line_style, shade_future

_KEYS = ["domain", "time", "target", "radius"]
_VALUES = ["loss", "mean", "standard_error", "monte_carlo_error", "seeds", "trials"]
_PANELS_IN_A_ROW = 5


def points(measurements: Measurements) -> pd.DataFrame:
    rows = []
    for cell in measurements.spec.cells:
        seeds = [
            pd.read_csv(file, converters={"domain": str}) for file in _files(measurements, cell)
        ]
        if not seeds:
            continue
        for keys, same in pd.concat(seeds).groupby(_KEYS, sort=False):
            # Seeds draw their own directions, so their spread includes the Monte-Carlo error.
            of_trials = np.linalg.norm(same.standard_error) / len(same)
            error = same.change.sem() if len(same) > 1 else of_trials
            values = same.loss.mean(), same.change.mean(), error, of_trials
            rows.append([cell.row, cell.method, *keys, *values, len(same), same.trials.min()])
    return pd.DataFrame(rows, columns=["series", "method", *_KEYS, *_VALUES])


def _files(measurements: Measurements, cell: CellSpec) -> list[Path]:
    folders = (Path(measurements.results, metrics).parent for metrics in cell.results)
    files = (folder / "flatness/flatness.csv" for folder in folders)
    return [file for file in files if file in measurements.files]


def draw(figure: Figure, points: pd.DataFrame, measurements: Measurements) -> None:
    domains = points.groupby("time")
    columns = min(len(domains), _PANELS_IN_A_ROW)
    rows = math.ceil(len(domains) / columns)
    figure.set_size_inches(TEXT_WIDTH, 0.9 + 1.2 * rows)
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, (_, domain) in zip(panels, domains, strict=False):
        for position, (label, line) in enumerate(domain.groupby("series", sort=False)):
            style = line_style(line.method.iloc[0], position)
            marker_step = (len(line) - 1) // 4 or 1
            axes.plot(line.radius, line["mean"], label=label, markevery=marker_step, **style)
            error_band(axes, line.radius, line["mean"], line.standard_error, style["color"])
        name, is_target = domain.domain.iloc[0], domain.target.iloc[0]
        axes.set_title(f"Domain {name}, {'future' if is_target else 'past'}", size=7)
        if is_target:
            shade_future(axes)
    panels[0].locator_params(nbins=4, steps=[1, 2, 4, 5, 10])
    for index in range(len(domains), len(panels)):
        panels[index].set_visible(False)
        panels[index - columns].tick_params(labelbottom=True)
    figure.supxlabel("Radius of the random step", size=8)
    figure.supylabel("Change of held-out loss", size=8)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)


def findings(points: pd.DataFrame, measurements: Measurements) -> list[str]:
    seeds, trials = points.seeds.min(), points.trials.min()
    if seeds == 1:
        return [f"One seed and {trials} directions; bands are standard errors over directions."]
    return [f"{seeds} seeds with {trials} directions each; bands are standard errors over seeds."]


def notes(points: pd.DataFrame, measurements: Measurements) -> list[str]:
    trials, reported = points.trials.min(), measurements.spec.options.get("reported_trials")
    return [] if reported in (None, trials) else [f"Trials: {trials} (paper: {reported})."]

"""What a model and its rivals predicted for the periods that were kept from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from twa.fit.columns.overview import Overview
from twa.fit.columns.times import time_text
from twa.fit.reading.table import Floats
from twa.fit.report import measures
from twa.fit.report.ageing import before_decay
from twa.fit.report.drift import Drift
from twa.fit.report.labelled import Labelled
from twa.fit.report.noise import Contest, Level

MODEL, CONSTANT, TREES = "model", "constant", "trees"
LEVEL, LAST, SEASON = "recent mean", "last value", "last season"


@dataclass(frozen=True)
class Holdout:
    overview: Overview
    rows: Labelled
    outputs: dict[str, Floats]
    """The model's come first."""
    trained_until: float
    fresh: Level
    """On rows of the last periods before the holdout, which were kept out of training."""
    importance: dict[str, float]
    """By what share the error rises when a column is shuffled, with the largest first."""
    drifts: list[Drift]
    """Of the columns, with the most urgent first."""
    label_drift: Drift

    @cached_property
    def scores(self) -> dict[str, dict[str, float]]:
        return {name: measures.scores(self.rows, each) for name, each in self.outputs.items()}

    @cached_property
    def life(self) -> slice:
        """The rows up to the age at which a refit is advised. They make the model's promise."""
        return before_decay(self.fresh, self.rows, self.outputs[MODEL])

    @property
    def span(self) -> str:
        return self.overview.span(self.overview.sources)

    @property
    def time_format(self) -> str:
        return self.overview.periods.time_format

    def against(self, rival: str) -> Contest:
        return Contest.of(self.rows, self.outputs[MODEL], self.outputs[rival])

    def title_of(self, name: str) -> str:
        trees = "boosted trees" + (" on the series' history" if LEVEL in self.outputs else "")
        titles = {MODEL: "the model", CONSTANT: "a constant guess", TREES: trees}
        return titles.get(name, f"each series' {name}")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each row's time and label, the columns of `twa predict`, and then the rivals'."""
        rows, periods, own = self.rows, self.overview.periods, self.outputs[MODEL]
        instants, which = np.unique(rows.instants, return_inverse=True)
        times = np.array([time_text(each, self.time_format) for each in instants], object)
        titles = np.array([period.title for period in periods.each], object)
        columns = {"time": times[which], "period": titles[periods.index_of(rows.instants)]}
        if (rows.weights != 1).any():
            columns["weight"] = rows.weights
        if rows.classes:
            classes = np.array(rows.classes, object)
            columns |= {"label": classes[rows.labels], "prediction": classes[own.argmax(axis=1)]}
            names = [f"p({label})" for label in rows.classes]
        else:
            columns["label"], names = rows.labels, ["prediction", "low", "high"]
        for rival, outputs in self.outputs.items():
            prefix = "" if rival == MODEL else f"{rival}: "
            columns |= {prefix + name: each for name, each in zip(names, outputs.T, strict=False)}
        return pd.DataFrame(columns)

"""The comparison of strategies over a fit's seeds, which shows whether averaging helped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from twa.fit import defaults
from twa.fit.reading.table import Floats
from twa.fit.report.wording import Conclusion, compared
from twa.scores.summaries import mean_and_std

MEANINGS = {
    "last": "The weights at the end of training",
    "best": "The weights with the best validation accuracy",
    "uniform": "The plain mean of late snapshots",
    "swad": "The mean over the valley of validation loss",
    "twa": "Late snapshots, mixed according to the time",
    "twa-e": "An expert for each period, mixed according to the time",
    "latest": "Fine-tuned on the newest period",
    "auto": "Blended by backtests on earlier periods",
}


@dataclass(frozen=True)
class StrategyComparison:
    """The network's scores on the holdout under each strategy."""

    metrics: Mapping[str, Sequence[Mapping[str, Any]]]
    """The metrics on the held-out periods, by strategy and then by seed."""
    baseline: str
    judged: str
    """The strategy that is set against the baseline. Picking the best afterwards would flatter."""

    @classmethod
    def of(
        cls, metrics: Mapping[str, Sequence[Mapping[str, Any]]], chosen: str
    ) -> "StrategyComparison":
        """The comparison for a fit whose model is made by the strategy `chosen`."""
        judged = defaults.COMPARED[-1] if chosen == defaults.BASELINE else chosen
        return cls(metrics, defaults.BASELINE, judged)

    @property
    def has_classes(self) -> bool:
        return "accuracy" in self.metrics[self.baseline][0]

    def pooled(self, strategy: str, key: str) -> Floats:
        """Each seed's score, in which every row counts the same."""
        power, found = 2 if key == "rmse" else 1, []
        for seed in self.metrics[strategy]:
            values, rows = np.array([(d[key], d["n"]) for d in seed["domains"]], np.float64).T
            found.append(np.average(values**power, weights=rows) ** (1 / power))
        return np.array(found)

    def errors(self, strategy: str) -> Floats:
        return self.pooled(strategy, "loss" if self.has_classes else "rmse")

    def summary(self) -> list[list[Any]]:
        """A row for each strategy: the accuracy's or RMSE's mean and deviation, and the seeds."""
        key = "accuracy" if self.has_classes else "rmse"
        return [
            [strategy, *mean_and_std(self.pooled(strategy, key).tolist()), len(seeds)]
            for strategy, seeds in self.metrics.items()
        ]

    def finding(self) -> Conclusion:
        ours, theirs = self.errors(self.judged), self.errors(self.baseline)
        evidence = (
            f"Compared with the weights at the end of training, the network's error with the "
            f"strategy {self.judged} is {compared(ours.mean(), theirs.mean())}."
        )
        if "ways" in self.metrics[self.judged][0]["notes"]:
            evidence += " That includes its choice of how to use the time."
        if len(ours) < 2:
            return Conclusion("One seed cannot tell whether averaging the weights helps.", evidence)
        gains = theirs - ours
        margin = stdtrit(len(gains) - 1, 0.975) * gains.std(ddof=1) / len(gains) ** 0.5
        if gains.mean() > margin:
            return Conclusion("Averaging helped, beyond noise between seeds.", evidence, "good")
        if gains.mean() < -margin:
            return Conclusion("Averaging did harm, beyond noise between seeds.", evidence, "warn")
        return Conclusion("Averaging made no difference beyond noise between seeds.", evidence)

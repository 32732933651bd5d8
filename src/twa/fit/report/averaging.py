"""Whether averaging the network's weights helped, over the seeds of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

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
class Averaging:
    metrics: Mapping[str, Sequence[Mapping[str, Any]]]
    """For each strategy, those of each seed on the held-out periods."""
    baseline: str
    judged: str
    """It was named before the test, since the best of the compared would flatter."""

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
        """For each strategy: the mean and deviation of the accuracy or RMSE, and the seeds."""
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
        saved = theirs - ours
        margin = stdtrit(len(saved) - 1, 0.975) * saved.std(ddof=1) / len(saved) ** 0.5
        if saved.mean() > margin:
            return Conclusion("Averaging helped, beyond noise between seeds.", evidence, "good")
        if saved.mean() < -margin:
            return Conclusion("Averaging did harm, beyond noise between seeds.", evidence, "warn")
        return Conclusion("Averaging made no difference beyond noise between seeds.", evidence)

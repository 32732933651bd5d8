"""What is predicted: its loss, its scores and the form of its output.

Exported models carry a copy of this module, so it imports nothing from the package.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True)
class Classification:
    """A network gives a logit for each class, and a label is a class's number."""

    headline: ClassVar[str] = "accuracy"

    def loss(self, outputs: Tensor, labels: Tensor, reduction: str = "mean") -> Tensor:
        return F.cross_entropy(outputs, labels, reduction=reduction)

    def predictions(self, outputs: Tensor) -> Tensor:
        return outputs.argmax(dim=1)

    def for_users(self, outputs: Tensor) -> Tensor:
        """The probability of each class."""
        return outputs.softmax(dim=1)

    def merits(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """Each sample's score, which is higher for a better prediction: 100 for a hit."""
        return 100.0 * (self.predictions(outputs) == labels)

    def scores(self, predictions: NDArray[Any], labels: NDArray[Any]) -> dict[str, float]:
        """The scores in percent. Recall is averaged over true classes, F1 over predicted too."""
        size = 1 + max(labels.max(), predictions.max())
        true, guessed = (np.bincount(each, minlength=size) for each in (labels, predictions))
        hits = np.bincount(labels, predictions == labels, size)
        either = true + guessed
        return {
            "accuracy": 100 * float((predictions == labels).mean()),
            "balanced_accuracy": 100 * float((hits[true > 0] / true[true > 0]).mean()),
            "macro_f1": 100 * float((2 * hits[either > 0] / either[either > 0]).mean()),
        }


@dataclass(frozen=True)
class Regression:
    """A network gives one number: the label less `centre`, in units of `scale`.

    For a skewed amount it gives the logarithm of the label over `centre`. The loss is then
    Poisson's deviance, which like the squared error is least at the mean.
    """

    headline: ClassVar[str] = "rmse"
    centre: float = 0.0
    scale: float = 1.0
    least: float | None = None
    """No prediction is lower."""
    skewed_up_to: float | None = None
    """The largest label, if the scale is logarithmic. Above it, the scale goes on in a line."""

    @classmethod
    def of(cls, labels: NDArray[np.float64]) -> "Regression":
        centre, scale = float(labels.mean()), float(labels.std()) or 1.0
        if labels.min() < 0 or centre == 0:
            return cls(centre, scale)
        skewness = (((labels - centre) / scale) ** 3).mean()
        is_skewed = skewness > 1.5 and scale > centre / 2
        return cls(centre, scale, 0.0, float(labels.max()) if is_skewed else None)

    def loss(self, outputs: Tensor, labels: Tensor, reduction: str = "mean") -> Tensor:
        if not self.skewed_up_to:
            wanted = ((labels - self.centre) / self.scale).float()
            return F.mse_loss(outputs[:, 0].float(), wanted, reduction=reduction)
        wanted, logs = (labels / self.centre).float(), self._logs(outputs[:, 0].float())
        deviances = 2 * (wanted.xlogy(wanted) - wanted * logs + logs.exp() - wanted)
        return {"mean": deviances.mean(), "sum": deviances.sum(), "none": deviances}[reduction]

    def predictions(self, outputs: Tensor) -> Tensor:
        if self.skewed_up_to:
            return self.centre * self._logs(outputs[:, 0].double()).exp()
        predictions = self.centre + self.scale * outputs[:, 0].double()
        return predictions if self.least is None else predictions.clamp(min=self.least)

    def _logs(self, outputs: Tensor) -> Tensor:
        assert self.skewed_up_to
        top = math.log(self.skewed_up_to / self.centre)
        return outputs.clamp(max=top) + (outputs - top).relu().log1p()

    def for_users(self, outputs: Tensor) -> Tensor:
        return self.predictions(outputs)[:, None]

    def merits(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return -(self.predictions(outputs) - labels).abs()

    def scores(self, predictions: NDArray[Any], labels: NDArray[Any]) -> dict[str, float]:
        errors = predictions - labels
        return {"rmse": float(np.sqrt((errors**2).mean())), "mae": float(np.abs(errors).mean())}


Objective = Classification | Regression

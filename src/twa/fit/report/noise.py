"""Whether a difference in error is more than chance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from twa.fit.reading.table import Floats
from twa.fit.report.labelled import Labelled

_STRETCHES = 30
_SURE = 3.0
"""Standard errors of a rise. It is more than 2, since it is looked for at several ages."""
_LEAST_TOLERANCE, _MOST_TOLERANCE, _SHARE_OF_LEAD = 0.02, 0.1, 0.25
_NEGLIGIBLE = 0.01
"""As a share of a constant's error. A nearly perfect model's may double, and not matter."""


def standard_error(rows: Labelled, values: Floats) -> float:
    """Of their mean, from stretches of time, since neighbouring rows are far from independent."""
    if len(rows) < 2:
        return np.inf
    deviations = rows.weights * (values - rows.mean(values)) / rows.weights.sum()
    sums = [stretch.sum() for stretch in np.array_split(deviations, min(_STRETCHES, len(rows)))]
    return float(np.sqrt(len(sums) * np.var(sums, ddof=1)))


@dataclass(frozen=True)
class Contest:
    """The errors of two predictors on the same rows."""

    ours: float
    theirs: float
    is_clear: bool
    """Whether the 95 % interval of the difference leaves out zero."""

    @classmethod
    def of(cls, rows: Labelled, ours: Floats, theirs: Floats) -> "Contest":
        saved = rows.losses(theirs) - rows.losses(ours)
        is_clear = rows.are_enough and abs(rows.mean(saved)) > standard_error(
            rows, saved
        ) * stdtrit(min(_STRETCHES, len(rows)) - 1, 0.975)
        return cls(rows.error(ours), rows.error(theirs), bool(is_clear))

    @property
    def is_won(self) -> bool:
        return self.is_clear and self.ours < self.theirs

    @property
    def is_lost(self) -> bool:
        return self.is_clear and self.ours > self.theirs


@dataclass(frozen=True)
class Estimate:
    value: float
    noise: float
    """Its standard error."""

    def root(self) -> "Estimate":
        root = self.value**0.5
        return Estimate(root, self.noise / (2 * root) if root else 0.0)

    def is_clearly_above(self, other: "Estimate") -> bool:
        """As a ratio, since rows that lack the rare large losses also lack their noise."""
        if self.value <= other.value:
            return False
        if not other.value:
            return self.value > _SURE * np.hypot(self.noise, other.noise).item()
        noise = np.hypot(self.noise / self.value, other.noise / other.value)
        return bool(np.log(self.value / other.value) > _SURE * noise)


@dataclass(frozen=True)
class Level:
    """How well a model did on some rows, in a form that compares with other rows."""

    error: Estimate
    relative: Estimate
    """The error over that of the best constant for these very rows, which is how hard they are."""

    @classmethod
    def of(cls, rows: Labelled, outputs: Floats) -> "Level":
        losses, hardness = rows.losses(outputs), rows.losses(rows.always(rows.constant()))
        loss, usual = rows.mean(losses), rows.mean(hardness) or np.finfo(np.float32).tiny.item()
        ratio = loss / usual
        doubt = 0.0 if rows.are_enough else np.inf
        error = Estimate(loss, doubt + standard_error(rows, losses))
        relative = Estimate(ratio, doubt + standard_error(rows, losses - ratio * hardness) / usual)
        return cls(error, relative) if rows.classes else cls(error.root(), relative.root())

    @property
    def tolerance(self) -> float:
        """The rise that matters: a tenth, or less if that costs a quarter of the model's lead."""
        lead = 1 / max(self.relative.value, 1e-9) - 1
        return float(np.clip(_SHARE_OF_LEAD * lead, _LEAST_TOLERANCE, _MOST_TOLERANCE))

    def seems_worse_than(self, earlier: "Level") -> bool:
        """By enough to matter, and not only because the rows are harder."""
        most, relative = 1 + earlier.tolerance, earlier.relative.value
        return self.error.value > most * earlier.error.value and self.relative.value > max(
            most * relative, relative + _NEGLIGIBLE
        )

    def is_worse_than(self, earlier: "Level") -> bool:
        return self.seems_worse_than(earlier) and (
            self.error.is_clearly_above(earlier.error)
            or self.relative.is_clearly_above(earlier.relative)
        )

    def may_be_much_worse_than(self, earlier: "Level") -> bool:
        """Whether noise could hide a rise of a third in the error."""
        highest = self.error.value + 2 * np.hypot(self.error.noise, earlier.error.noise)
        return bool(highest > 4 / 3 * earlier.error.value)

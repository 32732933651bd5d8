"""A fitted model's card: all that is known of it but its weights. `model.json` shows it."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from twa.fit.columns.cells import typed
from twa.fit.columns.periods import Periods
from twa.fit.columns.times import read_moment, time_text
from twa.fit.reading.table import Floats
from twa.settings.base import Kind, Strict
from twa.settings.plugins import Plugin

_MAX_TICKS = 2**63 - 2**10
"""The largest float that int64 holds."""


class ModelCard(Strict):
    """A model's task, columns, periods and strategy. Saved models hold the fields' names."""

    release: str
    strategy: str
    notes: dict[str, Any]
    """What the strategy chose."""
    mixes: Literal["weights", "outputs"] = "weights"
    model: Plugin
    kind: Kind
    sample: tuple[int, ...]
    """The shape of one input of the network."""
    label: str
    classes: tuple[str, ...]
    """The names of the classes. A regression has none, but `label_scale` and `interval`."""
    label_scale: dict[str, Any] = Field(default_factory=dict)
    interval: dict[str, list[float]] = Field(default_factory=dict)

    time: str
    periods: Periods
    horizon: float
    """The distance past the last period that the holdout tested, in the periods' time."""

    columns: tuple[dict[str, Any], ...]
    """The input columns, with their scaling and vocabularies: see `twa.data.encoding`."""
    text: str | None
    image: str | None
    image_size: int | None
    reads_photos_as_shown: bool = False
    """False in models of earlier releases, which dropped transparency and clipped deep colours."""
    photo_range: tuple[float, float] | None = None
    """Black and white in photos of 32 bits. Without it, each is scaled alone."""
    header: tuple[str, ...]
    """The names given to the columns of a file that had none."""
    gaps: tuple[str, ...] = ()
    """Words that were declared to be gaps."""
    label_is_text: bool = False
    """Whether the label's file declared it as text. If not, labels like numbers are numbers."""
    label_time_type: str | None = None
    """numpy's type for labels that are durations or dates. The model predicts their ticks."""

    @property
    def labels(self) -> list[Any]:
        """The classes in their own type."""
        return list(self.classes) if self.label_is_text else typed(self.classes)

    def in_own_type(self, values: NDArray[Any]) -> NDArray[Any]:
        """Predictions as durations or dates, if the labels were."""
        if not self.label_time_type:
            return values
        ticks = values.round().clip(-_MAX_TICKS, _MAX_TICKS)
        return ticks.astype(np.int64).astype(self.label_time_type)

    def instant_at(self, text: str) -> float:
        """The instant that the text of `--at` names."""
        return read_moment(text, self.periods.time_format, "--at", self.periods.zone)

    def scaled_times(self, instants: Floats) -> Floats:
        """The time of each instant's period, where the first period is 0 and the last is 1."""
        first, last = self.periods.each[0].time, self.periods.each[-1].time
        return (self.periods.time_of(instants) - first) / (last - first)

    def ahead(self, instants: Floats) -> Floats:
        """Each instant's distance past the last row, as a share of the rows' span of time."""
        return (instants - self.periods.end) / (self.periods.end - self.periods.each[0].start)

    def is_beyond_horizon(self, instants: Floats) -> NDArray[np.bool_]:
        times = [period.time for period in self.periods.each]
        rounding = float(np.diff(times).min()) / 1000
        return self.periods.time_of(instants) > times[-1] + self.horizon + rounding

    def untested_times(self, instants: Floats) -> list[str]:
        """Warnings about instants that the holdout did not test, or that are far from all rows."""
        periods = self.periods.each
        first, last = periods[0], periods[-1]
        late = self.is_beyond_horizon(instants).sum()
        # The last period counts whole, even if all its rows are dated at its start.
        span = (self.periods.end - first.start) + (last.start - periods[-2].start)
        far = (instants > self.periods.end + span).sum()
        early = (instants < first.start).sum()

        def subject(count: int) -> str:
            return "The time is" if len(instants) == 1 else f"{count:,} of the times are"

        notes = []
        if late:
            notes.append(
                f"{subject(late)} beyond the horizon that was tested, which is as far past "
                f"{last.title} as the holdout reached past its training data."
            )
        if far:
            end = time_text(self.periods.end, self.periods.time_format)
            notes.append(
                f"{subject(far)} far in the future: further past the last row that the model "
                f"learnt from, at {end}, than all its rows span. Do not rely on the predictions."
            )
        if early:
            notes.append(f"{subject(early)} before the first period, {first.title}.")
        return notes

"""The quantities that the paper's claims are about, read from its tables and figures."""

import csv
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import StatisticsError, correlation, fmean
from typing import Annotated, Any, Literal

from pydantic import Field

from twa.errors import UserError
from twa.paper.report.claims.findings import BaseMeasure, Finding
from twa.paper.report.measured import Measured
from twa.paper.report.specs import CellSpec
from twa.paper.report.table import Cell
from twa.paper.report.tables import cost
from twa.system.files import read_json
from twa.system.layout import Budget

Pair = tuple[CellSpec, CellSpec]


class Gain(BaseMeasure):
    """How far one method's accuracy is above another's on the same split."""

    kind: Literal["gain"]
    pairs: dict[str, tuple[str, ...] | Literal["others"]]
    """For each method, those to compare it with."""
    each: Literal["benchmark", "cell"] = "benchmark"
    """A benchmark is a dataset with a model. Its gain is the mean over its splits."""
    dataset: str | None = None

    def quantity(self) -> str:
        where = "in each cell" if self.each == "cell" else "on each benchmark, averaged over splits"
        return f"the gain in points {where}, paired by seed,"

    def findings(self, measured: Measured) -> Iterator[Finding]:
        pooled: dict[str, list[Pair]] = {}
        for ours, theirs in self._pairs(measured.spec.cells):
            assert ours.split
            by_row = ours.row != theirs.row
            names = " over ".join(cell.row if by_row else cell.column for cell in (ours, theirs))
            where = f"{ours.split.dataset}, {ours.split.model}"
            where += f", {ours.column_name}" if self.each == "cell" else ""
            pooled.setdefault(f"{names} ({where})", []).append((ours, theirs))
        for label, pairs in pooled.items():
            faults = measured.faults(*(cell for pair in pairs for cell in pair))
            yield Finding.over_seeds(label, _gains(measured, pairs), _reported_gain(pairs), faults)

    def _pairs(self, cells: Sequence[CellSpec]) -> Iterator[Pair]:
        cells = [c for c in cells if c.split and self.dataset in (None, c.split.dataset)]
        for ours in (cell for cell in cells if cell.method in self.pairs):
            rivals = self.pairs[ours.method]
            for theirs in cells:
                is_beside = (theirs.split, theirs.domain) == (ours.split, ours.domain)
                is_rival = theirs != ours if rivals == "others" else theirs.method in rivals
                if is_beside and is_rival:
                    yield ours, theirs


class Contrast(BaseMeasure):
    """How far one point of an ablation is above another."""

    kind: Literal["contrast"]
    points: dict[Budget, tuple[str, str]]
    """The two points at each budget, each as `group: row`, or as the label that both have."""

    def quantity(self) -> str:
        return "the gain in points, paired by seed,"

    def findings(self, measured: Measured) -> Iterator[Finding]:
        spec = measured.spec
        cells = {": ".join(dict.fromkeys([cell.group, cell.row])): cell for cell in spec.cells}
        ours, theirs = self.points[spec.budget]
        if ours in cells and theirs in cells:
            pair = cells[ours], cells[theirs]
            gains = _gains(measured, [pair])
            yield Finding.over_seeds(f"{ours} over {theirs}", gains, None, measured.faults(*pair))
        elif not spec.narrowed:
            raise UserError(f"workflow/claims.yaml: {spec.stem} lacks '{ours}' or '{theirs}'.")


def _gains(measured: Measured, pairs: Sequence[Pair]) -> list[float]:
    """For each seed, the mean gain over the pairs."""
    if not all(measured.is_finished(cell) for pair in pairs for cell in pair):
        return []
    ours, theirs = (
        [fmean(seed) for seed in zip(*map(measured.accuracies, side), strict=True)]
        for side in zip(*pairs, strict=True)
    )
    return [first - second for first, second in zip(ours, theirs, strict=True)]


def _reported_gain(pairs: Sequence[Pair]) -> float | None:
    gains = []
    for pair in pairs:
        first, second = (Cell(place).published()[0] for place in pair)
        if first is None or second is None:
            return None
        gains.append(first - second)
    return fmean(gains)


class CostShare(BaseMeasure):
    kind: Literal["cost_share"]

    def quantity(self) -> str:
        return "the selector's percentage of the total time on each benchmark"

    def findings(self, measured: Measured) -> Iterator[Finding]:
        for place in measured.spec.cells:
            if place.row == cost.PROPORTION:
                shares = cost.values(measured, place) if measured.is_finished(place) else []
                yield Finding.over_seeds(place.column_name, shares, Cell(place).published()[0])


class FlatnessMargin(BaseMeasure):
    """How much less one row's loss rises than each other row's."""

    kind: Literal["flatness"]
    row: str

    def quantity(self) -> str:
        return "the margin in the rise of the loss, averaged over radii and paired by seed,"

    def findings(self, measured: Measured) -> Iterator[Finding]:
        cells = measured.spec.cells
        for ours, theirs in ((a, b) for a in cells for b in cells if a.row == self.row != b.row):
            for part, is_target in ("past", False), ("future", True):
                low, high = (_rises(measured, cell, is_target) for cell in (ours, theirs))
                margins = [b - a for a, b in zip(low, high, strict=True)] if low and high else []
                label = f"{ours.row} below {theirs.row} ({part} domains)"
                yield Finding.over_seeds(label, margins, None, measured.faults(ours))


def _rises(measured: Measured, cell: CellSpec, is_target: bool) -> list[float]:
    """For each seed, the mean change of the loss. Empty until all have finished."""
    files = [Path(measured.results, path).parent / "flatness/flatness.csv" for path in cell.results]
    if not (measured.is_finished(cell) and set(files) <= set(measured.files)):
        return []
    seeds = (csv.DictReader(file.read_text(encoding="utf-8").splitlines()) for file in files)
    return [
        fmean(float(row["change"]) for row in rows if row["target"] == str(is_target))
        for rows in seeds
    ]


class _OnTheToy(BaseMeasure):
    def departs(self, measured: Measured) -> bool:
        return any(run["notes"] for run in self.runs(measured))

    def runs(self, measured: Measured) -> list[dict[str, Any]]:
        """One for each seed. Empty until all have finished."""
        finished, wanted = measured.progress()
        return [read_json(file) for file in measured.files] if finished == wanted else []


class ToyGain(_OnTheToy):
    kind: Literal["toy_gain"]

    def quantity(self) -> str:
        return (
            "the gain in points on the future, with the selector of least degree, paired by seed,"
        )

    def findings(self, measured: Measured) -> Iterator[Finding]:
        gains = []
        for run in self.runs(measured):
            simplest = min(run["experiments"], key=lambda experiment: experiment["degree"])
            future = slice(run["settings"]["data"]["past"], None)
            ours, theirs = (fmean(m["accuracies"][future]) for m in (simplest, run["stationary"]))
            gains.append(ours - theirs)
        yield Finding.over_seeds("TWA over the stationary average", gains)


class ToyCorrelation(_OnTheToy):
    kind: Literal["toy_correlation"]
    squared: bool = False

    def quantity(self) -> str:
        return "the square of Pearson's r" if self.squared else "Pearson's r over all experiments"

    def findings(self, measured: Measured) -> Iterator[Finding]:
        label = "Temporal complexity against the gap in loss"
        reported = measured.spec.options["reported_r"] ** (2 if self.squared else 1)
        experiments = [each for run in self.runs(measured) for each in run["experiments"]]
        gaps = [each["test_loss"] - each["train_loss"] for each in experiments]
        try:
            r = correlation([each["complexity"] for each in experiments], gaps)
        except StatisticsError:
            yield Finding(label, reported=reported)
            return
        if self.squared or len(gaps) < 3:
            yield Finding(label, r * r if self.squared else r, None, reported)
        else:
            yield Finding(label, r, math.sqrt(max(0, 1 - r * r) / (len(gaps) - 2)), reported)


Measure = Annotated[
    Gain | Contrast | CostShare | FlatnessMargin | ToyGain | ToyCorrelation,
    Field(discriminator="kind"),
]

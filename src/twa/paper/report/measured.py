"""Reading measurements, and summing them up over seeds."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from twa.paper.report.specs import CellSpec, OutputSpec
from twa.paper.report.table import Cell
from twa.paper.report.trainings import StageFacts, precision_notes, validation_notes
from twa.scores.collapse import faults
from twa.scores.summaries import headline, mean_and_std, of_domain, sign_of, summary
from twa.system.files import read_json


def standard_error(values: Sequence[float]) -> float | None:
    return stdev(values) / len(values) ** 0.5 if len(values) > 1 else None


class Measured:
    """The inputs of one table or figure."""

    def __init__(self, spec: OutputSpec, results: Path) -> None:
        self.spec, self.results = spec, results
        self.files = [results / file for file in spec.files]

    @cached_property
    def _metrics(self) -> dict[str, dict[str, Any]]:
        paths = {path for cell in self.spec.cells for path in cell.results}
        return {path: read_json(self.results / path) for path in sorted(paths)}

    @cached_property
    def _stages(self) -> StageFacts:
        return {
            cell: [
                facts
                for metrics in self.metrics(cell)
                for stage, facts in metrics["provenance"]["stages"].items()
                if stage in ("train", "experts")
            ]
            for cell in self.spec.cells
        }

    def metrics(self, cell: CellSpec) -> list[dict[str, Any]]:
        """One for each seed."""
        return [self._metrics[path] for path in cell.results]

    def accuracies(self, cell: CellSpec) -> list[float]:
        """The cell's score for each seed."""
        values = []
        for metrics in self.metrics(cell):
            metric = cell.metric or headline(metrics)
            if cell.domain:
                named = next(each for each in metrics["domains"] if each["name"] == cell.domain)
                values.append(of_domain(named, metric))
            elif metric in metrics and cell.over == "mean":
                values.append(metrics[metric])
            else:
                values.append(summary(metrics, metric, cell.over))
        return [fmean(values[k : k + cell.origins]) for k in range(0, len(values), cell.origins)]

    def sign(self, cell: CellSpec) -> int:
        """1 if more is better."""
        return sign_of(cell.metric or headline(next(iter(self.metrics(cell)), {})))

    def store(self, cell: CellSpec) -> dict[str, Any] | None:
        return read_json(self.results / cell.store, 2) if cell.store else None

    def cell(
        self, place: CellSpec, values: Sequence[float], decimals: int = 1, unit: str = ""
    ) -> Cell:
        """A table's cell from one value a seed, marked if seeds are missing."""
        seeds = len(self.spec.seeds)
        mark = unit + (f" ({len(values)}/{seeds})" if len(values) < seeds else "")
        return Cell(place, *mean_and_std(values), len(values), mark=mark, decimals=decimals)

    def progress(self) -> tuple[int, int]:
        """How many of its inputs are finished, and how many it has."""
        paths = {path for cell in self.spec.cells for path in cell.inputs}
        return len(paths.union(self.spec.files)), self.spec.wanted

    def is_finished(self, cell: CellSpec) -> bool:
        return len(cell.results) == len(self.spec.seeds) * cell.origins

    def departs(self) -> bool:
        """Whether it is on other settings, data or cells than the paper's."""
        found = self.data_notes() + validation_notes(self._stages)
        return self.spec.departs or self.spec.narrowed or bool(found)

    def spread(self) -> str:
        seeds = len(self.spec.seeds)
        return f"Mean ± sample standard deviation over {seeds} seeds" if seeds > 1 else "One seed"

    def data_notes(self) -> list[str]:
        """Where the data is not what was published."""
        notes = []
        for cell in self.spec.cells:
            if store := self.store(cell):
                notes += [f"{cell.row}: {note}" for note in store["notes"]]
        for metrics in self._metrics.values():
            provenance = metrics["provenance"]
            dataset = provenance["settings"]["run"]["split"]["dataset"]
            notes += [f"{dataset}: {note}" for note in provenance["data"]["notes"]]
        return list(dict.fromkeys(notes))

    def faults(self, *cells: CellSpec) -> list[str]:
        """Why these cells show little of averaging."""
        return list(dict.fromkeys(kind for cell in cells for kind in faults(self.metrics(cell))))

    def _mixing_notes(self) -> list[str]:
        """Each kind of fault once, with the results that have it and the first one's figures."""
        cells = [cell for cell in self.spec.cells if cell.results]
        firsts = {cell.results: cell for cell in reversed(cells)}
        is_wide = len({cell.column_name for cell in firsts.values()}) > 1
        kinds: dict[str, dict[str, str]] = {}
        for cell in (cell for cell in cells if firsts[cell.results] is cell):
            parts = [cell.group, cell.row, cell.column_name if is_wide else ""]
            for kind, figures in faults(self.metrics(cell)).items():
                kinds.setdefault(kind, {})[" ".join(filter(None, parts))] = figures
        notes = []
        for kind, places in kinds.items():
            figures = next(iter(places.values()))
            if len(places) > 1:
                figures = f"in the first, {figures}"
            notes.append(f"For {'; '.join(places)}, {kind}: {figures}.")
        return notes

    def notes(self) -> list[str]:
        """What the caption must say about settings, data, trainings, mixtures and gaps."""
        notes = [*self.spec.notes, *self.data_notes()]
        notes += precision_notes(self._stages) + validation_notes(self._stages)
        notes += self._mixing_notes()
        finished, wanted = self.progress()
        if finished < wanted:
            notes.append(f"Partial: {finished} of {wanted} results are finished.")
        return list(dict.fromkeys(notes))

"""Reading measurements, and summing them up over seeds."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from twa.files import read_json
from twa.report.specs import CellSpec, ExhibitSpec


def mean_and_std(values: Sequence[float]) -> tuple[float | None, float | None]:
    """The sample standard deviation needs two values, and the mean one."""
    return fmean(values) if values else None, stdev(values) if len(values) > 1 else None


class Measured:
    """The inputs of one table or figure."""

    def __init__(self, spec: ExhibitSpec, results: Path) -> None:
        self.spec, self.results = spec, results
        self.files = [results / file for file in spec.files]

    @cached_property
    def _metrics(self) -> dict[str, dict[str, Any]]:
        paths = {path for cell in self.spec.cells for path in cell.results}
        return {path: read_json(self.results / path) for path in sorted(paths)}

    def metrics(self, cell: CellSpec) -> list[dict[str, Any]]:
        """One for each seed."""
        return [self._metrics[path] for path in cell.results]

    def accuracies(self, cell: CellSpec) -> list[float]:
        if cell.domain is None:
            return [metrics["accuracy"] for metrics in self.metrics(cell)]
        domains = (domain for metrics in self.metrics(cell) for domain in metrics["domains"])
        return [domain["accuracy"] for domain in domains if domain["name"] == cell.domain]

    def notes(self) -> list[str]:
        """What the caption must say about settings, data and gaps."""
        notes = list(self.spec.notes)
        for metrics in self._metrics.values():
            provenance = metrics["provenance"]
            dataset = provenance["settings"]["run"]["split"]["dataset"]
            notes += [f"{dataset}: {note}" for note in provenance["data"]["notes"]]
        wanted = sum(len(self.spec.seeds) for cell in self.spec.cells if cell.split)
        if (finished := sum(len(cell.results) for cell in self.spec.cells)) < wanted:
            notes.append(f"Partial: {finished} of {wanted} results are finished.")
        return list(dict.fromkeys(notes))

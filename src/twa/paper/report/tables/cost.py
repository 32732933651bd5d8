"""The time that fitting a strategy adds to a training, from the seconds that both recorded."""

from typing import Any

from twa.errors import UserError, suggest
from twa.paper.report.measurements import Measurements
from twa.paper.report.specs import CellSpec
from twa.paper.report.table import ResultTable

_SECONDS_IN = {"hours": 3600, "seconds": 1}
PROPORTION = "TWA Proportion"


def build(measurements: Measurements) -> ResultTable:
    spec = measurements.spec
    cells = []
    for cell_spec in spec.cells:
        is_share = cell_spec.row == PROPORTION
        decimals = 3 if spec.options["unit"] == "hours" and not is_share else 1
        mark = "%" if is_share else ""
        cells.append(measurements.cell(cell_spec, values(measurements, cell_spec), decimals, mark))
    notes = [
        f"{measurements.spread_legend()}.",
        *_device_notes(measurements),
        "The snapshots' logits are computed once for each drawn sample, and count as TWA Cost.",
        *measurements.notes(),
    ]
    return ResultTable(spec.caption, notes, spec.stub, cells)


def values(measurements: Measurements, cell_spec: CellSpec) -> list[float]:
    """The cell's cost, or its percentage of the total, for each seed."""
    unit = _SECONDS_IN[measurements.spec.options["unit"]]
    found = []
    for metrics in measurements.metrics(cell_spec):
        stages = _timed_stages(metrics)
        total = sum(stage["seconds"] for stage in stages.values())
        own = total - stages["train"]["seconds"]
        rows = {"TWA Cost": own / unit, "Total Cost": total / unit, PROPORTION: 100 * own / total}
        if cell_spec.row not in rows:
            raise UserError(
                f"A table of costs has no row '{cell_spec.row}'. {suggest(cell_spec.row, rows)}"
            )
        found.append(rows[cell_spec.row])
    return found


def _timed_stages(metrics: dict[str, Any]) -> dict[str, dict[str, Any]]:
    stages = metrics["provenance"]["stages"]
    return {name: stage for name, stage in stages.items() if name != "evaluate"}


def _device_notes(measurements: Measurements) -> list[str]:
    columns: dict[str, dict[str, None]] = {}
    for cell_spec in measurements.spec.cells:
        for metrics in measurements.metrics(cell_spec):
            for stage in _timed_stages(metrics).values():
                columns.setdefault(_device(stage), {})[cell_spec.column_name] = None
    if len(columns) < 2:
        return [f"Measured on {device}." for device in columns]
    listed = "; ".join(f"{device} for {', '.join(names)}" for device, names in columns.items())
    return [f"Measured on several devices, so the times are not comparable: {listed}."]


def _device(stage: dict[str, Any]) -> str:
    name, threads = stage["device"], stage["threads"]
    if not name.startswith("CPU"):
        return name
    return f"{name} ({threads} {'threads' if threads > 1 else 'thread'})"

"""What fitting a strategy adds to a training's time, from the times that both stages recorded."""

from typing import Any

from twa.errors import UserError, suggest
from twa.paper.report.measured import Measured
from twa.paper.report.specs import CellSpec
from twa.paper.report.table import ResultTable

_SECONDS_IN = {"hours": 3600, "seconds": 1}
PROPORTION = "TWA Proportion"


def build(measured: Measured) -> ResultTable:
    spec = measured.spec
    cells = []
    for place in spec.cells:
        is_share = place.row == PROPORTION
        decimals = 3 if spec.options["unit"] == "hours" and not is_share else 1
        mark = "%" if is_share else ""
        cells.append(measured.cell(place, values(measured, place), decimals, mark))
    notes = [
        f"{measured.spread()}.",
        *_devices(measured),
        "The snapshots' logits are computed once for each drawn sample, and count as TWA Cost.",
        *measured.notes(),
    ]
    return ResultTable(spec.caption, notes, spec.stub, cells)


def values(measured: Measured, place: CellSpec) -> list[float]:
    """One for each seed."""
    unit = _SECONDS_IN[measured.spec.options["unit"]]
    found = []
    for metrics in measured.metrics(place):
        stages = _timed_stages(metrics)
        total = sum(stage["seconds"] for stage in stages.values())
        own = total - stages["train"]["seconds"]
        rows = {"TWA Cost": own / unit, "Total Cost": total / unit, PROPORTION: 100 * own / total}
        if place.row not in rows:
            raise UserError(
                f"A table of costs has no row '{place.row}'. {suggest(place.row, rows)}"
            )
        found.append(rows[place.row])
    return found


def _timed_stages(metrics: dict[str, Any]) -> dict[str, dict[str, Any]]:
    stages = metrics["provenance"]["stages"]
    return {name: stage for name, stage in stages.items() if name != "evaluate"}


def _devices(measured: Measured) -> list[str]:
    columns: dict[str, dict[str, None]] = {}
    for place in measured.spec.cells:
        for metrics in measured.metrics(place):
            for stage in _timed_stages(metrics).values():
                columns.setdefault(_device(stage), {})[place.column_name] = None
    if len(columns) < 2:
        return [f"Measured on {device}." for device in columns]
    listed = "; ".join(f"{device} for {', '.join(names)}" for device, names in columns.items())
    return [f"Measured on several devices, so the times are not comparable: {listed}."]


def _device(stage: dict[str, Any]) -> str:
    name, threads = stage["device"], stage["threads"]
    if not name.startswith("CPU"):
        return name
    return f"{name} ({threads} {'threads' if threads > 1 else 'thread'})"

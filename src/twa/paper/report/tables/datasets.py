"""The size and shape of each prepared dataset, beside the set-up that the option `stated` gives."""

from collections.abc import Callable
from typing import Any

from twa.errors import UserError
from twa.paper.report.measurements import Measurements
from twa.paper.report.specs import CellSpec
from twa.paper.report.table import Cell, ResultTable

_COUNTS: dict[str, Callable[[dict[str, Any]], int]] = {
    "Samples": lambda store: sum(domain["n"] for domain in store["domains"]),
    "Classes": lambda store: len(store["classes"]),
}
_SHAPE = "Input shape"


def build(measurements: Measurements) -> ResultTable:
    spec = measurements.spec
    cells = [_cell(measurements, cell_spec) for cell_spec in spec.cells]
    return ResultTable(spec.caption, measurements.notes(), spec.stub, cells)


def _cell(measurements: Measurements, cell_spec: CellSpec) -> Cell:
    stated = measurements.spec.options.get("stated", {}).get(cell_spec.row, {})
    if cell_spec.column in stated:
        return Cell(cell_spec, text=str(stated[cell_spec.column]))
    if cell_spec.column not in (*_COUNTS, _SHAPE):
        raise UserError(f"options.stated has no '{cell_spec.column}' for '{cell_spec.row}'.")
    if (store := measurements.store(cell_spec)) is None:
        return Cell(cell_spec)
    if cell_spec.column == _SHAPE:
        channels, sides = store["sample"][:1], store["sample"][1:]
        channels_last = [*(cell_spec.crop or side for side in sides), *channels]
        return Cell(
            cell_spec, text=f"({', '.join(map(str, channels_last))})" if channels_last else ""
        )
    return Cell(cell_spec, _COUNTS[cell_spec.column](store), decimals=0)

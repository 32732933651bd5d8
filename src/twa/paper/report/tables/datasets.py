"""The size and shape of each prepared dataset, beside the set-up that the option `stated` gives."""

from collections.abc import Callable
from typing import Any

from twa.errors import UserError
from twa.paper.report.measured import Measured
from twa.paper.report.specs import CellSpec
from twa.paper.report.table import Cell, ResultTable

_COUNTS: dict[str, Callable[[dict[str, Any]], int]] = {
    "Samples": lambda store: sum(domain["n"] for domain in store["domains"]),
    "Classes": lambda store: len(store["classes"]),
}
_SHAPE = "Input shape"


def build(measured: Measured) -> ResultTable:
    spec = measured.spec
    cells = [_cell(measured, place) for place in spec.cells]
    return ResultTable(spec.caption, measured.notes(), spec.stub, cells)


def _cell(measured: Measured, place: CellSpec) -> Cell:
    stated = measured.spec.options.get("stated", {}).get(place.row, {})
    if place.column in stated:
        return Cell(place, text=str(stated[place.column]))
    if place.column not in (*_COUNTS, _SHAPE):
        raise UserError(f"options.stated has no '{place.column}' for '{place.row}'.")
    if (store := measured.store(place)) is None:
        return Cell(place)
    if place.column == _SHAPE:
        channels, sides = store["sample"][:1], store["sample"][1:]
        channels_last = [*(place.crop or side for side in sides), *channels]
        return Cell(place, text=f"({', '.join(map(str, channels_last))})" if channels_last else "")
    return Cell(place, _COUNTS[place.column](store), decimals=0)

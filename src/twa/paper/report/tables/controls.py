"""Each strategy's accuracy, and its paired differences from others, with confidence intervals."""

from pathlib import Path

from twa.paper.report.measured import Measured
from twa.paper.report.paired import gain
from twa.paper.report.specs import CellSpec
from twa.paper.report.table import Cell, ResultTable


def build(measured: Measured) -> ResultTable:
    """A column under a heading is the difference from the row that has the column's label."""
    spec = measured.spec
    rows = {(place.group, place.row): place for place in spec.cells}
    cells = []
    for place in spec.cells:
        if not place.heading:
            cells.append(measured.cell(place, measured.accuracies(place)))
        elif place.row != place.column and (other := rows.get((place.group, place.column))):
            cells.append(_difference(measured.results, place, other))
    # The first row fixes the columns' order, and lacks the difference from itself.
    order = list(dict.fromkeys(place.column_name for place in spec.cells))
    cells.sort(key=lambda cell: order.index(cell.place.column_name))
    sources = "both seeds and target samples" if len(spec.seeds) > 1 else "target samples only"
    notes = [
        f"{measured.spread()}.",
        f"Differences are paired, in points, with 95 % intervals that allow for {sources}; "
        "bold ones exclude zero. They say nothing of other periods than these targets.",
        *measured.notes(),
    ]
    groups = dict.fromkeys(place.group for place in spec.cells if place.method == "erm/auto")
    if seen := [group for group in groups if group in spec.options["auto_developed_on"]]:
        notes.append(f"Auto was developed on {', '.join(seen)}, so that is no evidence for it.")
    return ResultTable(spec.caption, notes, spec.stub, cells)


def _difference(results: Path, place: CellSpec, other: CellSpec) -> Cell:
    ours, theirs = (
        {folder.parent.name: folder for folder in ((results / m).parent for m in cell.results)}
        for cell in (place, other)
    )
    if not (seeds := [seed for seed in ours if seed in theirs]):
        return Cell(place)
    found = gain([ours[seed] for seed in seeds], [theirs[seed] for seed in seeds])
    text = f"{found.mean:+.1f} [{found.mean - found.margin:+.1f}, {found.mean + found.margin:+.1f}]"
    return Cell(place, found.mean, found.standard_error, len(seeds), text, best=found.is_clear)

"""Each strategy's accuracy, and its paired differences from others, with confidence intervals."""

from pathlib import Path

from twa.paper.report.measurements import Measurements
from twa.paper.report.paired import gain
from twa.paper.report.specs import CellSpec
from twa.paper.report.table import Cell, ResultTable


def build(measurements: Measurements) -> ResultTable:
    """The table. A column under a heading is the difference from the row with its label."""
    spec = measurements.spec
    rows = {(cell_spec.group, cell_spec.row): cell_spec for cell_spec in spec.cells}
    cells = []
    for cell_spec in spec.cells:
        if not cell_spec.heading:
            cells.append(measurements.cell(cell_spec, measurements.accuracies(cell_spec)))
        elif cell_spec.row != cell_spec.column and (
            other := rows.get((cell_spec.group, cell_spec.column))
        ):
            cells.append(_difference(measurements.results, cell_spec, other))
    # The first row fixes the columns' order, and lacks the difference from itself.
    order = list(dict.fromkeys(cell_spec.column_name for cell_spec in spec.cells))
    cells.sort(key=lambda cell: order.index(cell.spec.column_name))
    sources = "both seeds and target samples" if len(spec.seeds) > 1 else "target samples only"
    notes = [
        f"{measurements.spread_legend()}.",
        f"Differences are paired, in points, with 95 % intervals that allow for {sources}; "
        "bold ones exclude zero. They say nothing of other periods than these targets.",
        *measurements.notes(),
    ]
    groups = dict.fromkeys(
        cell_spec.group for cell_spec in spec.cells if cell_spec.method == "erm/auto"
    )
    if developed_on := [group for group in groups if group in spec.options["auto_developed_on"]]:
        notes.append(
            f"Auto was developed on {', '.join(developed_on)}, so that is no evidence for it."
        )
    return ResultTable(spec.caption, notes, spec.stub, cells)


def _difference(results: Path, cell_spec: CellSpec, other: CellSpec) -> Cell:
    ours, theirs = (
        {folder.parent.name: folder for folder in ((results / m).parent for m in cell.results)}
        for cell in (cell_spec, other)
    )
    if not (seeds := [seed for seed in ours if seed in theirs]):
        return Cell(cell_spec)
    found = gain([ours[seed] for seed in seeds], [theirs[seed] for seed in seeds])
    text = f"{found.mean:+.1f} [{found.mean - found.margin:+.1f}, {found.mean + found.margin:+.1f}]"
    return Cell(
        cell_spec, found.mean, found.standard_error, len(seeds), text, best=found.is_significant
    )

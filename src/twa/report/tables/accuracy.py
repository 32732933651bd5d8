"""Target accuracy over seeds, with the best of each column in bold."""

import math
from dataclasses import replace

from twa.report.measured import Measured, mean_and_std
from twa.report.specs import CellSpec
from twa.report.table import Cell, Table


def build(measured: Measured) -> Table:
    """With the option `best: row`, the methods are the columns."""
    spec = measured.spec
    seeds = len(spec.seeds)
    cells = []
    for place in spec.cells:
        accuracies = measured.accuracies(place)
        mark = f" ({len(accuracies)}/{seeds})" if 0 < len(accuracies) < seeds else ""
        cells.append(Cell(place, *mean_and_std(accuracies), len(accuracies), mark=mark))

    def contest(place: CellSpec) -> tuple[str, ...]:
        if spec.options.get("best") == "row":
            return place.group, place.row
        return place.group, place.heading, place.column

    def is_best(cell: Cell) -> bool:
        rivals = [c.mean for c in cells if contest(c.place) == contest(cell.place)]
        known = [round(mean, 1) for mean in rivals if mean is not None]
        return cell.mean is not None and len(known) > 1 and round(cell.mean, 1) == max(known)

    spread = f"Mean ± sample standard deviation over {seeds} seeds" if seeds > 1 else "One seed"
    notes = [f"{spread}; the best is in bold.", *_lost_to_controls(measured), *measured.notes()]
    return Table(spec.caption, notes, spec.stub, [replace(c, best=is_best(c)) for c in cells])


def _lost_to_controls(measured: Measured) -> list[str]:
    """TWA beats a control if its gain, paired by seed, exceeds twice the standard error."""
    cells = [cell for cell in measured.spec.cells if len(cell.results) == len(measured.spec.seeds)]
    several = len({(cell.group, cell.heading, cell.column) for cell in cells}) > 1
    losses: dict[str, list[str]] = {}
    for control in (cell for cell in cells if cell.control):
        method = f"{control.method.partition('/')[0]}/twa"
        for twa in cells:
            if (twa.method, twa.split, twa.domain) != (method, control.split, control.domain):
                continue
            pairs = zip(measured.accuracies(twa), measured.accuracies(control), strict=True)
            gain, spread = mean_and_std([ours - theirs for ours, theirs in pairs])
            if gain is not None and gain <= 2 * (spread or 0) / math.sqrt(len(twa.results)):
                where = " ".join(filter(None, ["on", twa.group, twa.heading, twa.column]))
                result = f"{gain:+.1f} points" + (f" {where}" if several else "")
                losses.setdefault(control.row, []).append(result)
    return [
        f"TWA does not beat the control {name} beyond the seeds' noise ({', '.join(results)})."
        for name, results in losses.items()
    ]

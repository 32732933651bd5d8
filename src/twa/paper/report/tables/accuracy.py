"""Target accuracy or another score over seeds, with the best of each column in bold."""

from dataclasses import replace
from statistics import fmean

from twa.paper.report.measured import Measured, standard_error
from twa.paper.report.specs import CellSpec
from twa.paper.report.table import Cell, ResultTable


def build(measured: Measured) -> ResultTable:
    """With the option `best: row`, the methods are the columns."""
    spec = measured.spec
    cells = [
        measured.cell(place, measured.accuracies(place), 1 if measured.sign(place) > 0 else 3)
        for place in spec.cells
    ]

    def contest(place: CellSpec) -> tuple[str, ...]:
        if spec.options.get("best") == "row":
            return place.group, place.row
        return place.group, place.heading, place.column

    def is_best(cell: Cell) -> bool:
        rivals = [c.mean for c in cells if contest(c.place) == contest(cell.place)]
        known = [round(mean, cell.decimals) for mean in rivals if mean is not None]
        best = max(known, key=lambda mean: measured.sign(cell.place) * mean, default=None)
        return cell.mean is not None and len(known) > 1 and round(cell.mean, cell.decimals) == best

    legend = f"{measured.spread()}; the best is in bold."
    notes = [legend, *_lost_to_controls(measured), *measured.notes()]
    return ResultTable(spec.caption, notes, spec.stub, [replace(c, best=is_best(c)) for c in cells])


def _lost_to_controls(measured: Measured) -> list[str]:
    """TWA beats a control if its gain, paired by seed, exceeds twice the standard error."""
    cells = [cell for cell in measured.spec.cells if measured.is_finished(cell)]
    several = len({(cell.group, cell.heading, cell.column) for cell in cells}) > 1
    losses: dict[str, list[str]] = {}
    for control in (cell for cell in cells if cell.control):
        method = f"{control.method.partition('/')[0]}/twa"
        for twa in cells:
            keys = "split", "domain", "metric", "over", "origins"
            if twa.method != method or any(getattr(twa, k) != getattr(control, k) for k in keys):
                continue
            pairs = zip(measured.accuracies(twa), measured.accuracies(control), strict=True)
            gains = [measured.sign(twa) * (ours - theirs) for ours, theirs in pairs]
            if (gain := fmean(gains)) <= 2 * (standard_error(gains) or 0):
                where = " ".join(filter(None, ["on", twa.group, twa.heading, twa.column]))
                result = (f"{gain:+.1f} points" if measured.sign(twa) > 0 else f"{gain:+.3f}") + (
                    f" {where}" if several else ""
                )
                losses.setdefault(control.row, []).append(result)
    return [
        f"TWA does not beat the control {name} beyond the seeds' noise ({', '.join(results)})."
        for name, results in losses.items()
    ]

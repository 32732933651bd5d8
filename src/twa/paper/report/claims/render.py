"""The report stage: report.html and numbers.tex."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from twa.paper.report.claims.claims import JudgedClaim
from twa.paper.report.claims.numbers import to_macros
from twa.paper.report.claims.spec import ReportSpec
from twa.paper.report.measurements import Measurements
from twa.paper.report.render_table import build_table
from twa.paper.report.table import ResultTable, split_subscript
from twa.system.files import write_text
from twa.system.page import page_text
from twa.system.runtime import Runtime


@dataclass(frozen=True)
class Section:
    """One table or figure on the page."""

    name: str
    measurements: Measurements
    caption: str
    table: ResultTable | None = None
    image: bytes | None = None

    @property
    def agreements(self) -> Sequence[bool]:
        """Whether each cell that can be compared with the paper agrees with it."""
        cells = self.table.cells if self.table else ()
        return [agrees for cell in cells if (agrees := cell.agrees()) is not None]

    @property
    def mean_difference(self) -> float | None:
        """The mean of measured minus reported over the comparable cells, in points."""
        if not self.table:
            return None
        cells = [cell for cell in self.table.cells if cell.agrees() is not None and cell.seeds]
        differences = [value for cell in cells if (value := cell.difference()) is not None]
        return fmean(differences) if differences else None


def run(spec: ReportSpec, runtime: Runtime) -> None:
    outputs = {name: Measurements(each, runtime.results) for name, each in spec.outputs.items()}
    claims = [JudgedClaim(each, each.measure.evidence(outputs)) for each in spec.statements.claims]
    root = runtime.results / spec.root
    page = page_text(
        Path(__file__).with_name("report.html"),
        "Time-sensitive Weight Averaging, beside the paper",
        spec=spec,
        claims=claims,
        sections={name: _section(name, measurements) for name, measurements in outputs.items()},
        split_subscript=split_subscript,
    )
    write_text(root / "report.html", page)
    write_text(root / "numbers.tex", to_macros(spec.statements.numbers, outputs))


def _section(name: str, measurements: Measurements) -> Section:
    if name.startswith("tables/"):
        table = build_table(measurements.spec, measurements.results)
        return Section(
            name, measurements, " ".join([table.caption, *table.notes, *table.footnotes()]), table
        )
    stem = measurements.results / measurements.spec.stem
    caption = stem.with_suffix(".txt").read_text(encoding="utf-8")
    return Section(name, measurements, caption, image=stem.with_suffix(".png").read_bytes())

"""The table stage: any kind of table, as LaTeX, Markdown and CSV."""

from pathlib import Path

from twa.paper.report.latex import to_latex
from twa.paper.report.markdown import to_markdown
from twa.paper.report.measurements import Measurements
from twa.paper.report.specs import OutputSpec
from twa.paper.report.table import ResultTable
from twa.settings.plugins import import_plugin
from twa.system.files import write_text
from twa.system.runtime import Runtime
from twa.system.spreadsheet import write_csv


def build_table(spec: OutputSpec, results: Path) -> ResultTable:
    table: ResultTable = import_plugin(spec.kind).build(Measurements(spec, results))
    return table


def run(spec: OutputSpec, runtime: Runtime) -> None:
    table = build_table(spec, runtime.results)
    stem = runtime.results / spec.stem
    write_text(stem.with_suffix(".tex"), to_latex(table, stem.name))
    write_text(stem.with_suffix(".md"), to_markdown(table))
    write_text(stem.parent / "jobs" / stem.name / "caption.txt", table.full_caption() + "\n")
    rows = []
    for cell in table.cells:
        cell_spec, number = cell.spec, cell.published()[0]
        mean = cell.text if cell.mean is None else cell.mean
        reported = cell_spec.reported if number is None else number
        where = [cell_spec.group, cell_spec.row, cell_spec.column_name]
        rows.append([*where, mean, cell.std, cell.seeds, reported])
    header = ["group", "row", "column", "mean", "std", "seeds", "reported"]
    write_csv(stem.with_suffix(".csv"), header, rows)

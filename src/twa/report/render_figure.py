"""The figure stage: any kind of figure, as PDF and PNG, with its points as CSV."""

import textwrap

import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

from twa.files import replacing, write_text
from twa.report.measured import Measured
from twa.report.specs import ExhibitSpec
from twa.report.spreadsheet import write_csv
from twa.report.style import STYLE_FILE
from twa.settings.plugins import import_plugin
from twa.settings.specs import Site


def run(spec: ExhibitSpec, site: Site) -> None:
    kind, measured = import_plugin(spec.kind), Measured(spec, site.results)
    stem = site.results / spec.stem
    points: pd.DataFrame = kind.points(measured)
    notes, findings = measured.notes(), []
    if not points.empty:
        notes += kind.notes(measured) if hasattr(kind, "notes") else []
        findings = kind.findings(points, measured) if hasattr(kind, "findings") else []
    with matplotlib.style.context(["default", STYLE_FILE]):
        figure = Figure()
        if points.empty:
            figure.text(0.5, 0.5, "Not yet run", ha="center", va="center")
        else:
            kind.draw(figure, points, measured)
        if notes:
            _print_below(figure, " ".join(notes))
        for suffix, metadata in (".pdf", {"CreationDate": None}), (".png", {}):
            with replacing(stem.with_suffix(suffix)) as scratch:
                figure.savefig(scratch, metadata=metadata)
    write_csv(stem.with_suffix(".csv"), list(points.columns), points.itertuples(index=False))
    write_text(stem.with_suffix(".txt"), " ".join([spec.caption, *findings, *notes]) + "\n")


def _print_below(figure: Figure, text: str) -> None:
    """Notes travel with the picture, since a caption is easily left behind."""
    width, height = figure.get_size_inches()
    lines = textwrap.wrap(text, int(width * 21))
    extra = 0.11 * len(lines) + 0.06
    figure.set_size_inches(width, height + extra)
    share = extra / (height + extra)
    figure.set_layout_engine("constrained", rect=(0, share, 1, 1 - share))
    figure.text(0.01, 0.03 / (height + extra), "\n".join(lines), size=6, color="0.3", va="bottom")

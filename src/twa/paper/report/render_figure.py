"""The figure stage: any kind of figure, as PDF and PNG, with its points as CSV."""

import textwrap

import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from twa.paper.report.measurements import Measurements
from twa.paper.report.specs import OutputSpec
from twa.settings.plugins import import_plugin
from twa.system.files import replacing, write_text
from twa.system.runtime import Runtime
from twa.system.spreadsheet import write_csv
from twa.system.style import STYLE_FILE


def run(spec: OutputSpec, runtime: Runtime) -> None:
    kind, measurements = import_plugin(spec.kind), Measurements(spec, runtime.results)
    stem = runtime.results / spec.stem
    points: pd.DataFrame = kind.points(measurements)

    def sentences(hook: str) -> list[str]:
        is_given = hasattr(kind, hook) and not points.empty
        return getattr(kind, hook)(points, measurements) if is_given else []

    notes = [*measurements.notes(), *sentences("notes")]
    with matplotlib.style.context(["default", STYLE_FILE]):
        figure = Figure()
        if points.empty:
            figure.set_figheight(0.8)
            figure.text(0.5, 0.5, "Not yet run", ha="center", va="center")
        else:
            kind.draw(figure, points, measurements)
        page = _print_below(figure, " ".join(notes))
        for suffix, metadata in (".pdf", {"CreationDate": None}), (".png", {}):
            with replacing(stem.with_suffix(suffix)) as scratch:
                figure.savefig(scratch, metadata=metadata, bbox_inches=page)
    write_csv(stem.with_suffix(".csv"), list(points.columns), points.itertuples(index=False))
    caption = [spec.caption, *sentences("findings"), *notes]
    write_text(stem.with_suffix(".txt"), " ".join(caption) + "\n")


def _print_below(figure: Figure, text: str) -> Bbox:
    """Print text under the figure, and return the bounding box that includes it.

    Notes go into the image because a separate caption is easily left behind.
    """
    width, height = figure.get_size_inches()
    lines = textwrap.wrap(text, int(width * 21))
    figure.text(0.04 / width, -0.04 / height, "\n".join(lines), size=6, color="0.3", va="top")
    depth = 0.1 * len(lines) + 0.08 if lines else 0
    return Bbox.from_extents(0, -depth, width, height)

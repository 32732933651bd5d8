"""Draw the learning curves of trainings, be they finished or not.

It starts no training. With --tensorboard it writes events for TensorBoard instead.
"""

import argparse
import time
from pathlib import Path

from twa.errors import UserError
from twa.system.files import replacing
from twa.system.layout import HISTORY

_POLL_SECONDS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, help="such as results/runs/clear10")
    into = parser.add_mutually_exclusive_group()
    into.add_argument(
        "--out", type=Path, default=Path("curves.png"), help="a .png, .pdf or .svg (curves.png)"
    )
    into.add_argument("--tensorboard", type=Path, metavar="DIR", help="where to write events")
    parser.add_argument(
        "--follow", action="store_true", help="do it again every half minute, until Ctrl-C"
    )


def run(arguments: argparse.Namespace) -> None:
    from twa.paper.report.events import EventWriter

    if arguments.out.suffix not in (".png", ".pdf", ".svg"):
        raise UserError(f"--out takes a .png, .pdf or .svg, not {arguments.out}.")
    events = (
        EventWriter(arguments.tensorboard, arguments.folders) if arguments.tensorboard else None
    )
    while True:
        histories = _histories(arguments.folders)
        if events:
            events.update(histories)
        else:
            _draw(histories, arguments.out)
        print(
            f"Wrote {len(histories)} trainings' curves to {arguments.tensorboard or arguments.out}."
        )
        if not arguments.follow:
            return
        time.sleep(_POLL_SECONDS)


def _histories(folders: list[Path]) -> list[Path]:
    for folder in folders:
        if not folder.is_dir():
            raise UserError(f"{folder} is not a folder.")
    if found := {file.resolve() for folder in folders for file in folder.rglob(HISTORY)}:
        return sorted(found)
    raise UserError(f"No training has begun under {' or '.join(map(str, folders))}.")


def _draw(histories: list[Path], out: Path) -> None:
    import matplotlib.style
    from matplotlib.figure import Figure

    from twa.paper.report.figures import curves
    from twa.system.style import STYLE_FILE

    points = curves.read_points(histories)
    if points.empty:
        raise UserError("None of these trainings has been validated yet.")
    with matplotlib.style.context(["default", STYLE_FILE]), replacing(out) as scratch:
        figure = Figure()
        curves.draw(figure, points)
        figure.savefig(scratch)

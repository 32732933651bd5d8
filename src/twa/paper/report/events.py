"""Histories as TensorBoard's event files."""

import os
from collections.abc import Sequence
from pathlib import Path

from twa.errors import import_extra
from twa.system.history import read_curves

Point = tuple[str, int, str]
"""A column, a step and a value. The value is text, so that NaN equals itself."""


class EventFolders:
    """Under `root`, a folder of events for each training that is found under `searched`."""

    def __init__(self, root: Path, searched: Sequence[Path]) -> None:
        import_extra("tensorboard", "tensorboard")
        self._root = root
        self._shared = os.path.commonpath([folder.resolve() for folder in searched])
        self._written: dict[Path, set[Point]] = {}

    def update(self, histories: Sequence[Path]) -> None:
        for history in histories:
            folder = self._root / history.parent.relative_to(self._shared)
            points = {
                (column, step, repr(value))
                for column, curve in read_curves(history).items()
                for step, value in curve.items()
            }
            written = self._written.get(history, set())
            if not written or not written <= points:  # It is new to us, or it has started again.
                _write(folder, points, anew=True)
            elif points != written:
                _write(folder, points - written, anew=False)
            self._written[history] = points


def _write(folder: Path, points: set[Point], anew: bool) -> None:
    from torch.utils.tensorboard import SummaryWriter

    if anew:
        for file in folder.glob("events.out.tfevents.*"):
            file.unlink()
    # A TensorBoard that is running forgets what it has read from the purged step on.
    with SummaryWriter(folder, purge_step=0 if anew else None) as writer:
        for column, step, value in sorted(points):
            writer.add_scalar(column, float(value), step)

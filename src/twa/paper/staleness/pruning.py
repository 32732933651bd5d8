"""Which recorded weights can go, now that the results made from them are finished."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from twa.errors import UserError
from twa.paper.jobs.project import Project
from twa.paper.staleness.frozen import frozen_folders, has_finished
from twa.system import layout
from twa.system.layout import Run

_DROPPED = ("initial", "snapshots", "valley", "tails")
"""The recordings that pruning deletes. `last` and `best` are one model each, and stay."""


@dataclass(frozen=True)
class Prunable:
    folder: str
    files: list[Path]
    awaited_by: list[str]
    """The unfinished folders that need these files. While there is one, the files stay."""


def prunable(project: Project, under: Iterable[Path]) -> list[Prunable]:
    awaited = _inputs_of_unfinished(project)
    found = []
    for folder in sorted({folder for path in under for folder in frozen_folders(project, path)}):
        if wildcards := layout.match(layout.RUN, folder):
            paths = [Run.named(wildcards).recording(name) for name in _DROPPED]
        elif layout.match(layout.EXPERTS, folder):
            paths = [f"{folder}/{layout.EXPERT_WEIGHTS}"]
        else:
            continue
        if files := [project.results / p for p in paths if (project.results / p).exists()]:
            users = {user for path in paths for user in awaited.get(path, [])}
            found.append(Prunable(folder, files, sorted(users)))
    return found


def _inputs_of_unfinished(project: Project) -> dict[str, list[str]]:
    begun = frozen_folders(project, Path())
    unfinished = [folder for folder in begun if not has_finished(project, folder)]
    awaited: dict[str, list[str]] = {}
    for folder in [*frozen_folders(project, Path(), layout.PLANNED), *unfinished]:
        try:
            inputs = project.job(folder).inputs
        except UserError:
            continue  # The config no longer describes it.
        for path in inputs:
            awaited.setdefault(path, []).append(folder)
    return awaited
